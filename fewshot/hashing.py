"""Short, stable fingerprints of plain values."""

import hashlib
import json

DIGITS = 16


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:DIGITS]
