"""Runs every method at budget=smoke on the benchmarks in $FEWSHOT_DATA, and so every stage of its paper's recipe."""

import argparse
import sys
import time
from contextlib import chdir, redirect_stderr
from io import StringIO
from tempfile import TemporaryDirectory

import fewshot
from fewshot.config.catalog import Catalog
from fewshot.config.component import component
from fewshot.config.compose import compose_job
from fewshot.engine.allocator import reuse_freed_memory


def main() -> int:
    parser = argparse.ArgumentParser("scripts/check-recipes", description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["omniglot", "cifar_fs", "mini_imagenet"])
    parser.add_argument("--methods", nargs="+", help="by default all that learn from a support set of images")
    parser.add_argument("overrides", nargs="*", help="for every job, such as backbone=resnet12")
    asked, failures, catalog = parser.parse_args(), 0, Catalog()
    methods = asked.methods or [name for name in catalog.files("method") if _learns_from_images(name, catalog)]
    reuse_freed_memory()
    with TemporaryDirectory() as folder, chdir(folder):  # methods find their shared first stages there
        for dataset in asked.datasets:
            for method in methods:
                started = time.monotonic()
                try:
                    with redirect_stderr(StringIO()):
                        results = fewshot.train(
                            f"method={method}", f"dataset={dataset}", "budget=smoke", *asked.overrides
                        )
                    outcome = f"ok, with {results['backbone']}, in {time.monotonic() - started:.0f} s"
                except Exception as error:
                    failures, outcome = failures + 1, f"FAILED: {type(error).__name__}: {error}"
                print(f"{method} on {dataset}: {outcome}", flush=True)
    return int(failures > 0)


def _learns_from_images(method: str, catalog: Catalog) -> bool:
    """The others need more than a benchmark has: rewards, a second domain, or vectors of the classes."""
    config = compose_job([f"method={method}"], catalog).settings.method
    return bool(component("method", config, object).cls.traits.classes_from == "support")


if __name__ == "__main__":
    sys.exit(main())
