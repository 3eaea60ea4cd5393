"""The verbs that act on one job. Their modules are imported late, so a mistake is told without waiting for torch."""

import gc
import sys
from importlib import import_module

from fewshot.config.job import Job
from fewshot.errors import UsageError
from fewshot.runs.layout import RESULTS
from fewshot.runs.results import Results


def perform(verb: str, job: Job) -> Results | None:
    _import_torch()
    if verb == "prepare":
        from fewshot.commands.prepare import prepare

        print(prepare(job), flush=True)
        return None
    from fewshot.commands.evaluate import evaluate
    from fewshot.commands.train import train

    return train(job) if verb == "train" else evaluate(job)


def finished_run(verb: str, job: Job) -> Results | None:
    """A job's results, if they are there already. The data is opened only where they may well be."""
    settings, names = job.settings, job.settings.choices
    begun = f"{names.method}-{names.dataset}-*-seed{settings.seed}-*/{RESULTS}"
    likely = (settings.run_dir / RESULTS).exists() if settings.run_dir else any(job.outputs.glob(begun))
    if verb != "train" or settings.restart or not likely:
        return None
    from fewshot.commands.train import finished_results

    try:
        return finished_results(job)
    except UsageError:  # the data may lie where only the compute nodes see it
        return None


def _import_torch() -> None:
    """What it imports lives to the end, so looking for garbage in that only slows the start and the exit."""
    if "torchvision" not in sys.modules:
        gc.disable()
        try:
            import_module("torchvision")
        finally:
            gc.freeze()
            gc.enable()
