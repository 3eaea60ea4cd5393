import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fewshot.data.cache import decoded
from fewshot.data.decode import decode
from fewshot.data.preprocessing import PixelFormat
from fewshot.data.source import Picture, files_source
from fewshot.errors import UsageError
from tests.support import noise, save_image

RGB = PixelFormat(8, 3)


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / "images" / f"{seed}.bmp" for seed in range(4)]
    for seed, path in enumerate(paths):
        save_image(path, noise(seed))
    return paths


@pytest.fixture
def passes():
    """Gets an entry each time that the source is read."""
    return []


@pytest.fixture
def load(files, passes, tmp_path):
    def run(target=RGB):
        source = files_source("test", {"a": files[:1], "b": files[1:]})
        counted = replace(source, pictures=lambda: passes.append(1) or source.pictures())
        return decoded("name", counted, target, tmp_path / "cache")

    return run


def test_images_are_decoded_once_into_a_read_only_map(load, passes):
    load()
    again = load()
    assert len(passes) == 1
    assert isinstance(again.pixels, np.memmap)
    assert not again.pixels.flags.writeable
    np.testing.assert_array_equal(again.pixels[again.rows["a"]], [noise(0)])


def test_a_replaced_image_is_noticed_even_with_its_old_size_and_time(load, files):
    before, status = load(), files[0].stat()
    save_image(files[0], noise(99))
    os.utime(files[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    after = load()
    np.testing.assert_array_equal(after.pixels[after.rows["a"]], [noise(99)])
    assert (after.digests["a"] == before.digests["a"], after.digests["b"] == before.digests["b"]) == (False, True)


def test_a_removed_image_and_another_size_are_noticed(load, files):
    load()
    files.pop().unlink()
    assert load().pixels.shape == (3, 8, 8, 3)
    assert load(PixelFormat(4, 1)).pixels.shape == (3, 4, 4, 1)


@pytest.mark.parametrize("name", ["pixels.u8", "index.json"])
def test_an_entry_cut_short_is_built_again(load, tmp_path, name):
    expected = np.array(load().pixels)
    os.truncate(next(tmp_path.glob(f"cache/*/{name}")), 20)
    np.testing.assert_array_equal(load().pixels, expected)


def test_jobs_that_start_at_once_decode_once(load, passes):
    together = threading.Barrier(6)

    def job(_):
        together.wait()
        return load().pixels.tobytes()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(job, range(6)))) == 1
    assert len(passes) == 1


@pytest.mark.parametrize("content", [b"", b"<html>", "half"])
def test_a_broken_image_is_named_and_leaves_no_entry(load, files, tmp_path, content):
    files[2].write_bytes(files[2].read_bytes()[:150] if content == "half" else content)
    with pytest.raises(UsageError, match=r"2\.bmp"):
        load()
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


def test_a_1_bit_image_is_smoothed_not_sampled(tmp_path):
    Image.fromarray(noise(0, size=105, channels=1) > 127).save(tmp_path / "ink.png")
    pixels, _ = decode(Picture("a", tmp_path / "ink.png", ""), PixelFormat(28, 1))
    assert len(set(pixels)) > 20
