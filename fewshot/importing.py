"""A quick start for the commands that need torch."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """What it imports lives to the end, so looking for garbage in that only slows the start and the exit."""
    if "torch" in sys.modules:  # the most is done, and the process may be someone else's
        return import_module(name)
    gc.disable()
    atexit.register(gc.freeze)
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
