"""Telling our own guesses from a person's labels, when a table that we filled in comes back.

The last three of a written confidence's eight decimals are a checksum of the guessed label. So a table needs no further
column, and may be sorted, moved or saved again. Once the label is changed, or the confidence cleared, the row is the
person's.
"""

import math
import zlib
from collections.abc import Mapping

CONFIDENCE = "confidence"
_DECIMALS, _CHECKSUMS = 10**8, 1000


def marked(confidence: float, label: str, is_for_review: bool = False) -> float:
    """A person's own answer has the confidence 1, and no mark."""
    if not label or confidence == 1:
        return confidence
    kept = math.floor(confidence * _DECIMALS / _CHECKSUMS) * _CHECKSUMS
    return (kept + _checksum(label, is_for_review)) / _DECIMALS


def guessed_lines(rows: Mapping[int, tuple[str, str]]) -> set[int]:
    """Of rows with a label and a confidence. Those picked for review are all vouched for, once one was changed."""
    for_review = {line for line, (label, cell) in rows.items() if _has_mark(cell, _checksum(label, True))}
    guessed = {line for line, (label, cell) in rows.items() if _has_mark(cell, _checksum(label, False))}
    return for_review if len(for_review) == sum(bool(label) for label, _ in rows.values()) else guessed


def _checksum(label: str, is_for_review: bool) -> int:
    plain = " ".join(label.casefold().split()).encode(errors="backslashreplace")
    return (zlib.crc32(plain) + is_for_review) % (_CHECKSUMS - 1) + 1


def _has_mark(cell: str, checksum: int) -> bool:
    try:
        digits = float(cell.replace(",", ".")) * _DECIMALS  # a spreadsheet may have saved a decimal comma
    except ValueError:
        return False
    return 0 < digits < _DECIMALS and abs(digits % _CHECKSUMS - checksum) < 0.001
