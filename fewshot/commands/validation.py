"""What a training run measures on the validation classes."""

from dataclasses import dataclass

from fewshot.commands.checks import ShapeKeys, require_fit
from fewshot.commands.experiment import Experiment
from fewshot.data.sampling import Shape
from fewshot.engine.evaluator import evaluate, score, solver_for

_CURVE_STEPS = (0, 1, 2, 3, 5, 10, 20, 50, 100)
_CURVE_EPISODES = 100


@dataclass(frozen=True)
class Validation:
    experiment: Experiment
    shape: Shape

    def accuracy(self) -> float:
        method, loader, settings = self.experiment.method, self.experiment.loader, self.experiment.settings
        split, asked = self.experiment.data.splits["val"], settings.eval
        episodes = settings.train.val_episodes
        return evaluate(method, loader, split, [self.shape], episodes, asked.seed, asked.tasks_per_chunk)[0].accuracy

    def adaptation_curve(self) -> list[dict[str, float]]:
        """Accuracy after some of the gradient steps that the method takes on a task."""
        method, settings = self.experiment.method, self.experiment.settings
        if not (all_steps := method.test_steps):
            return []
        solver = solver_for(method, self.experiment.loader, self.experiment.data.splits["val"])
        episodes, curve = min(settings.train.val_episodes, _CURVE_EPISODES), []
        for steps in [*(steps for steps in _CURVE_STEPS if steps < all_steps), all_steps]:
            method.test_steps = steps
            reached = score(solver, self.shape, episodes, settings.eval.seed, settings.eval.tasks_per_chunk)
            curve.append({"steps": steps, "accuracy": reached.accuracy})
        return curve


def validation_of(experiment: Experiment) -> Validation | None:
    settings, split = experiment.settings, experiment.data.splits.get("val")
    if split is None or not settings.train.val_every:
        return None
    shape = Shape(settings.episode.way, settings.episode.shot, settings.episode.query)
    way = "episode.way, or keep the last step unvalidated with train.val_every=0"
    require_fit(experiment, split, shape, ShapeKeys(way=way))
    return Validation(experiment, shape)
