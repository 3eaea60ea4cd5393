"""What a reader of a result should know: a sentence for people, and a code for programs."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    "data",  # this copy is not the benchmark, or was read in a way worth knowing
    "truncated",  # some sentences are cut
    "evened_out",  # unbalanced episodes could not be drawn as asked
    "validation_labels",  # further labels chose its settings
    "pretrained",
    "first_stage",  # the backbone starts from another run's
    "cross_domain",
    "transfer",
    "not_adapted",  # a method of domain adaptation could not move its backbone
    "other_data",  # the data differs from the copy that the run was trained on
    "changed_code",
    "undeclared",  # the method is transductive, and does not say so
    "objects",  # the run needs classes from Python
    "leaked",  # the weights have seen the tested classes
    "untrained",
    "unfinished",
]
# A result with one of these is shown, and never ranked.
UNRANKED: tuple[Code, ...] = ("leaked", "untrained", "unfinished")
# Tables repeat these beside the row.
WARNINGS: tuple[Code, ...] = (*UNRANKED, "not_adapted", "changed_code", "undeclared")


@dataclass(frozen=True)
class Note:
    code: Code
    sentence: str
