import numpy as np

from fewshot.data.datasets.glyphs import Glyphs
from tests.support import loaded


def test_glyphs_are_a_function_of_their_seed_and_are_labelled_as_generated(tmp_path):
    first, again, other = (
        loaded(Glyphs(seed=seed, train_classes=3, val_classes=2, test_classes=2), tmp_path / str(place))
        for place, seed in enumerate((0, 0, 1))
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert len(np.unique(first.pixels, axis=0)) == 7 * 20
    assert "Generated" in first.caveats[0]
