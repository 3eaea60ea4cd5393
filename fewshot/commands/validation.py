"""What a training run measures on the validation classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from fewshot.commands.checks import ShapeKeys, fitting_tasks, require_fit
from fewshot.commands.experiment import Experiment
from fewshot.commands.whole_sets import score_by_image
from fewshot.data.sampling import Shape
from fewshot.engine.evaluator import evaluate, score, solver_for

_CURVE_STEPS = (0, 1, 2, 3, 5, 10, 20, 50, 100)
_CURVE_EPISODES = 100


@dataclass(frozen=True)
class Validation:
    experiment: Experiment
    shapes: Sequence[Shape]  # they count alike

    def accuracy(self) -> float:
        method, loader, settings = self.experiment.method, self.experiment.loader, self.experiment.settings
        split, asked = self.experiment.data.splits["val"], settings.eval
        if method.classes_from == "training":  # on the source: the target's labels choose nothing
            return score_by_image(self.experiment, self.experiment.data.splits.get("source_val", split)).accuracy
        episodes = settings.train.val_episodes
        scores = evaluate(method, loader, split, self.shapes, episodes, asked.seed, asked.tasks_per_chunk)
        return fmean(each.accuracy for each in scores)

    def adaptation_curve(self) -> list[dict[str, float]]:
        """Accuracy after some of the gradient steps that the method takes on a task."""
        method, settings = self.experiment.method, self.experiment.settings
        if not (all_steps := method.test_steps):
            return []
        solver = solver_for(method, self.experiment.loader, self.experiment.data.splits["val"])
        episodes, asked, curve = min(settings.train.val_episodes, _CURVE_EPISODES), settings.eval, []
        for steps in [*(steps for steps in _CURVE_STEPS if steps < all_steps), all_steps]:
            method.test_steps = steps
            scores = (score(solver, shape, episodes, asked.seed, asked.tasks_per_chunk) for shape in self.shapes)
            curve.append({"steps": steps, "accuracy": fmean(each.accuracy for each in scores)})
        return curve


def validation_of(experiment: Experiment) -> Validation | None:
    settings, split = experiment.settings, experiment.data.splits.get("val")
    if split is None or not settings.train.val_every:
        return None
    if experiment.method.classes_from == "training":
        return Validation(experiment, [])
    if experiment.data.fixed_tasks:
        tasks = fitting_tasks(experiment, "val")
        shot = min(sorted({task.shot for task in tasks}), key=lambda shots: abs(shots - settings.episode.shot))
        return Validation(experiment, [task for task in tasks if task.shot == shot])
    shape = Shape(settings.episode.way, settings.episode.shot, settings.episode.query)
    way = "episode.way, or keep the last step unvalidated with train.val_every=0"
    require_fit(experiment, split, shape, ShapeKeys(way=way))
    return Validation(experiment, [shape])
