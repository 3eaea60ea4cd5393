"""The last act of `train` and `eval`: score the grid, and record what stands behind each figure."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fewshot import ranks
from fewshot.commands.details import EPISODES_TO_PICTURE, hardest_classes, write_details
from fewshot.commands.domains import points_of_domains
from fewshot.commands.experiment import Experiment
from fewshot.commands.exposure import exposure_notes, outside_weights
from fewshot.commands.whole_sets import whole_set_scores
from fewshot.data.sampling import FixedTask, Shape
from fewshot.engine.evaluator import evaluate
from fewshot.engine.streams import accuracies_by_appearance
from fewshot.engine.tally import Score
from fewshot.methods.base import StreamMethod
from fewshot.reporting.statistics import ci95
from fewshot.runs import provenance
from fewshot.runs.checkpoints import Checkpoint
from fewshot.runs.results import Results, write_results
from fewshot.runs.tables import write_points

UNTRAINED = "Untrained: the weights are as they were initialised."


def score_and_record(
    experiment: Experiment, grid: Sequence[Shape], checkpoint: Checkpoint | None, folder: Path, **more: Any
) -> Results:
    """Test the weights, restored from `checkpoint` or untrained. `more` joins the results, its `notes` their notes."""
    settings, data, method = experiment.settings, experiment.data, experiment.method
    step = checkpoint.step if checkpoint else 0
    asked, started = settings.eval, time.monotonic()
    split = data.splits[asked.split]
    answers_of = asked.episodes if asked.per_query else EPISODES_TO_PICTURE
    scores = evaluate(
        method, experiment.loader, split, grid, asked.episodes, asked.seed, asked.tasks_per_chunk, answers_of
    )
    scores += whole_set_scores(experiment)
    points = points_of_domains(experiment, scores)
    is_random = not experiment.starts_from_weights and bool(list(method.backbone.parameters()))
    untrained = None if step else UNTRAINED if is_random else method.untrained_note
    results = {
        **vars(settings.choices),
        "seed": settings.seed,
        "step": step,
        "transductive": method.transductive,
        "pretrained": outside_weights(experiment),
        "results": [_row(score) for score in scores],
        **_along_streams(experiment, scores[0]),
        "hardest_classes": hardest_classes(experiment, scores[0]),
        "notes": [*data.caveats, *exposure_notes(experiment), *filter(None, [untrained]), *more.pop("notes", ())],
        "selection": _selection(experiment, checkpoint),
        "data": {
            "layout": data.layout,
            "benchmark": data.dataset.is_benchmark and not data.caveats,
            "fingerprint": data.fingerprint,
            "splits": {
                name: {"classes": len(split.classes), "examples": len(split), "fingerprint": split.class_fingerprint}
                for name, split in data.splits.items()
            },
        },
        "eval_seed": asked.seed,
        "device": experiment.loader.device.type,
        "hardware": provenance.hardware(experiment.loader.device),
        "ranks": ranks.count(),
        "precision": settings.precision,
        "versions": provenance.versions(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "eval_seconds": round(time.monotonic() - started, 1),
        **more,
    }
    ranks.on_first(lambda: write_details(experiment, scores, folder))
    if points:
        ranks.on_first(lambda: write_points(folder, points))
    return ranks.on_first(lambda: write_results(folder, results))


def _row(score: Score) -> dict[str, Any]:
    return {
        "split": score.split,
        **score.shape.described(),
        "episodes": len(score.accuracies),
        "accuracy": score.accuracy,
        "ci95": ci95(score.accuracies),
        **({"sd": float(score.accuracies.std(ddof=1))} if isinstance(score.shape, FixedTask) else {}),
        "episodes_id": score.episodes_id,
    }


def _along_streams(experiment: Experiment, like: Score) -> dict[str, Any]:
    method, asked, way = experiment.method, experiment.settings.eval, like.shape.way
    if not isinstance(method, StreamMethod) or isinstance(like.shape, FixedTask):
        return {}
    split = experiment.data.splits[like.split]
    found = accuracies_by_appearance(method, experiment.loader, split, way, asked.episodes, asked.seed)
    rows = [
        {"split": like.split, "way": way, "appearance": number, "streams": len(accuracies)}
        | {"accuracy": float(accuracies.mean()), "ci95": ci95(accuracies)}
        for number, accuracies in found.items()
        if len(accuracies) > 1
    ]
    return {"appearances": rows}


def _selection(experiment: Experiment, checkpoint: Checkpoint | None) -> dict[str, Any]:
    if checkpoint is None:
        return {"rule": "untrained", "val_accuracy": None}
    chosen_on_validation = experiment.settings.eval.checkpoint == "best" and checkpoint.validations
    rule = "best on validation" if chosen_on_validation else "last step"
    return {"rule": rule, "val_accuracy": checkpoint.validations.get(checkpoint.step)}
