from pathlib import Path

import pytest

from tests.support import ROOT, TINY
from tests.sweeps.mishaps import CONFIG


@pytest.fixture
def mishaps(monkeypatch):
    """The start of a command that sweeps `Mishap`."""
    Path("own/method").mkdir(parents=True)
    Path("own/method/mishap.yaml").write_text(CONFIG)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return "train", "-m", "--config-dir", "own", "method=mishap", "episode.train_way=5", *TINY
