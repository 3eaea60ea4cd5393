"""The classes and examples of one split, as row numbers into the decoded images."""

from collections.abc import Sequence

import numpy as np

from fewshot.data.cache import Decoded
from fewshot.hashing import fingerprint


class Split:
    """Examples are numbered class by class. A rotated class shares its pixels with the upright one."""

    def __init__(
        self, name: str, decoded: Decoded, class_names: Sequence[str], rotations: bool = False, most: int | None = None
    ) -> None:
        present = sorted(set(class_names) & decoded.rows.keys())
        # A class's rows are in the order of a hash, so its first ones are a random sample.
        rows = {base: decoded.rows[base][:most] for base in present}
        variants = [(base, turns) for base in present for turns in range(4 if rotations else 1)]
        self.name = name
        self.upright_classes = present
        self.classes = [f"{base}/rot{90 * turns:03}" if rotations else base for base, turns in variants]
        self.sizes = np.array([len(rows[base]) for base, _ in variants], dtype=np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.labels = np.repeat(np.arange(len(variants)), self.sizes)
        self.rows = np.array([row for base, _ in variants for row in rows[base]], dtype=np.int64)
        self.quarter_turns = np.repeat([turns for _, turns in variants], self.sizes) if rotations else None
        self.class_fingerprint = fingerprint(self.classes)
        digests = [decoded.digests[base] for base in present]
        self.content_fingerprint = fingerprint([self.classes, digests, *([most] if most else [])])

    def __len__(self) -> int:
        return len(self.rows)
