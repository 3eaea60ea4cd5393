"""How the time and the memory of `fewshot prepare` grow with a folder of generated images. Linux only."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

_SIZES = (1_000, 10_000, 100_000)
_IMAGES_A_CLASS = 200


def main() -> None:
    generator, written = np.random.default_rng(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        words = ["prepare", "dataset=folder", f"dataset.root={scratch}/images", f"cache_dir={scratch}/cache"]
        for size in _SIZES:
            for number in range(written, size):
                path = Path(scratch, "images", f"class{number // _IMAGES_A_CLASS}", f"{number}.jpg")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(generator.integers(0, 256, (48, 64, 3), dtype=np.uint8)).save(path)
            written, started = size, time.monotonic()
            process = os.posix_spawn(sys.executable, [sys.executable, "-m", "fewshot", *words], os.environ)
            _, status, usage = os.wait4(process, 0)
            if status:
                sys.exit("fewshot prepare failed")
            print(
                f"{size} images: {time.monotonic() - started:.0f} s, peak {usage.ru_maxrss / 1000:.0f} MB", flush=True
            )


if __name__ == "__main__":
    main()
