"""A benchmark that prescribes its tasks, each with a few support sets and one test set, as LEOPARD's does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from fewshot.config.schema import Settings
from fewshot.data.base import Dataset
from fewshot.data.sampling import FixedTask
from fewshot.engine.scores import Score
from fewshot.errors import UsageError, first_few
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.protocols.episodic import Episodic
from fewshot.runs.data_record import Seen


class FixedTasks(Episodic):
    name = "fixed_tasks"

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return super().suits(method, dataset) and bool(dataset.task_benchmark)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        reason = "each task has its own classes, training draws and test sentences"
        keys = ("eval.ways", "eval.query", "eval.tasks_per_chunk", "eval.sampler", "eval.export", "eval.episodes_from")
        return super().unused_keys(settings) | dict.fromkeys(keys, reason)

    def scores(self, split: str, count: int) -> list[Score]:
        scores = super().scores(split, count)
        return [replace(each, more={**each.more, "sd": float(each.values.std(ddof=1))}) for each in scores]

    @cached_property
    def validation_specs(self) -> Sequence[FixedTask]:
        """At the number of shots that is nearest to `episode.shot`."""
        tasks = self._fitting_tasks("val")
        shot = min(sorted({task.shot for task in tasks}), key=lambda shots: abs(shots - self.settings.episode.shot))
        return [task for task in tasks if task.shot == shot]

    def test_specs(self) -> Sequence[FixedTask]:
        asked = self.settings.eval
        tasks = self._fitting_tasks(self.split(asked.split).name)
        names, drawn = {task.task for task in tasks}, {(task.task, task.shot) for task in tasks}
        if asked.split == "test":
            self._require_unseen(names)
        if absent := sorted({(name, shot) for name in names for shot in asked.shots or ()} - drawn):
            name, shot = absent[0]
            offered = sorted(shots for task, shots in drawn if task == name)
            raise UsageError(f"The task {name} has no draws of {shot} shots. Choose eval.shots from {offered}.")
        return [task for task in tasks if task.shot in (asked.shots or self.data.dataset.usual_shots)] or tasks

    def _fitting_tasks(self, split: str) -> list[FixedTask]:
        """Those that the method can do."""
        names, way = self.settings.choices, self.method.traits.fixed_way
        if not (tasks := self.data.fixed_tasks.get(split)):
            raise UsageError(f"dataset={names.dataset} has no {split} tasks with training draws to test on.")
        if others := sorted({task.task for task in tasks if way not in (None, task.way)}):
            why = f"method={names.method} has a fixed head of {way} classes (episode.way)"
            if not (tasks := [task for task in tasks if task.way == way]):
                raise UsageError(f"{why}, and no {split} task has that many.")
            log.info("Leaving out %s: %s", ", ".join(others), why)
        return tasks

    def _require_unseen(self, tasks: set[str]) -> None:
        """A class of a benchmark's task is named task/label."""
        seen = self.leakage.seen_in_other_data or Seen()
        if known := sorted({name.partition("/")[0] for name in seen.classes} & tasks):
            others = ",".join(sorted(tasks - set(known)))
            raise UsageError(
                f"The weights were trained or selected on {first_few(known)}, so they are no test. "
                + (f"Test on the others: 'dataset.tasks=[{others}]'" if others else "Name other dataset.tasks.")
            )
