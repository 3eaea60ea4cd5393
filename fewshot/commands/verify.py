"""`fewshot verify`: for each pair of inputs, the probability that they are of one class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewshot.config.catalog import Catalog
from fewshot.data.table import open_table
from fewshot.data.table.writing import TABLE_SUFFIXES
from fewshot.errors import UsageError
from fewshot.inference.fitting import Fitting
from fewshot.inference.pairs import UNCALIBRATED, PairCalibration, pair_scores
from fewshot.inference.request import Request, working
from fewshot.modalities.reader import ColumnNames, Rows
from fewshot.runs.csv_files import write_csv
from fewshot.stats import auroc, equal_error_rate
from fewshot.terminal import say

_SIDES = ("left", "right")
_SAME = dict.fromkeys(("1", "1.0", "true", "yes", "y", "same"), 1.0)
_SAME |= dict.fromkeys(("0", "0.0", "false", "no", "n", "different"), 0.0) | {"": np.nan}
_NEEDS = "verify needs pairs=FILE: a table with the columns left and right and, where it is known, same."


def verify(words: Sequence[str], catalog: Catalog) -> None:
    request = Request(
        "verify", words, ("pairs", "support"), unused=("calibrate", "reject", "keep_examples", "balanced")
    )
    pairs, support, out = request.path("pairs"), request.path("support"), request.output("out", "verified.csv")
    if not pairs or out.suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{_NEEDS} out= ends in .csv, .tsv, .json or .xlsx.")
    request.make_room(out)
    with working():
        fitting = Fitting(request.overrides, catalog)
        table = open_table(pairs, fitting.options.encoding)
        table.columns(_SIDES, hint=_NEEDS)
        names = ColumnNames(label_column="same", image_dir=fitting.options.query_columns.image_dir, group="query")
        sides = [replace(names, text_column=side, path_column=side) for side in _SIDES]
        classifier = fitting.from_keys(fitting.opened(support), (), None).classifier if support else fitting.stored
        encoder = classifier.encoder if classifier else fitting.only_encoder(table, sides[0])
        left, right = (encoder.reader.rows(table, side, labelled=False) for side in sides)
        same = _labels(left)
        scores = pair_scores(encoder, *(list(rows.examples.values()) for rows in (left, right)))
        is_labelled = ~np.isnan(same)
        calibration = PairCalibration.of_support(classifier) if classifier else None
        source = "the support's examples, at even odds" if calibration else f"the {is_labelled.sum()} labelled pairs"
        calibration = calibration or PairCalibration.of_pairs(scores[is_labelled], same[is_labelled] == 1)
    probabilities = (calibration or PairCalibration())(scores)
    rows = zip(left.examples.values(), right.examples.values(), probabilities.round(4).tolist(), strict=True)
    lines = ([one.origin, other.origin, one.class_name, probability] for one, other, probability in rows)
    write_csv(out, [*_SIDES, "same", "probability"], lines, request.overwrite)
    say(f"Calibrated on {source}." if calibration else UNCALIBRATED)
    if (positives := scores[same == 1]).size and (negatives := scores[same == 0]).size:
        found = (
            f"AUROC {auroc(positives, negatives):.4f}, equal error rate {equal_error_rate(positives, negatives):.2%}"
        )
        say(f"On {len(positives)} same and {len(negatives)} different pairs: {found}.")
    say(f"Wrote {out}")


def _labels(rows: Rows) -> np.ndarray:
    """1, 0, or NaN where it is not known."""
    for line, example in rows.examples.items():
        if example.class_name.lower() not in _SAME:
            raise UsageError(f"{rows.table}, line {line}: 'same' must be 1, 0 or empty, not {example.class_name!r}.")
    return np.array([_SAME[example.class_name.lower()] for example in rows.examples.values()])
