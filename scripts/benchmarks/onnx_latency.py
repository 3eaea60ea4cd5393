"""Times ONNX Runtime on one input, for each file that `fewshot export` wrote. It needs neither torch nor fewshot."""

import argparse
import json
import statistics
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

_TOKENS = 16


def milliseconds(model: Path, threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    inputs = {each.name: np.ones((1, _TOKENS), np.int64) for each in session.get_inputs()}
    if image := json.loads(model.with_suffix(".json").read_bytes()).get("image"):
        inputs = {"pixels": np.ones((1, image["size"], image["size"], image["channels"]), np.uint8)}
    return 1000 * statistics.median(timeit.repeat(partial(session.run, None, inputs), number=1, repeat=31))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    for model in parser.parse_args().models:
        print(f"{model}: {milliseconds(model, 1):.1f} ms on one thread, {milliseconds(model, 2):.1f} on two")


if __name__ == "__main__":
    main()
