import gc
import os
import socket
from functools import cache
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import HealthCheck, settings

import fewshot
from check_gpu.stand_ins import save_networks
from fewshot.cli import main
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.hashing import fingerprint
from fewshot.runs.run import Run
from tests.hydra_cache import remember_built_in_configs
from tests.mishaps import CONFIG
from tests.processes import Outcome
from tests.support import ROOT, TINY, tiny_command

REAL_DATA = os.environ.get("FEWSHOT_DATA") and Path(os.environ["FEWSHOT_DATA"]).absolute()

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
# The tensors here are too small for threads to pay.
torch.set_num_threads(1)
reuse_freed_memory()


def pytest_collection_finish():
    gc.freeze()  # or every collection of garbage walks all that torch and timm have imported
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def private_folders_and_no_network(tmp_path_factory):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWSHOT_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("FEWSHOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")  # for the processes that tests start
        for proxy in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(proxy)
        patch.setattr(socket, "getaddrinfo", loopback_only)
        yield


@pytest.fixture(scope="session", autouse=True)
def built_in_configs_are_read_once():
    with pytest.MonkeyPatch.context() as patch:
        remember_built_in_configs(patch)
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One folder for all workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture
def decoded_once(shared, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(shared / "benchmarks"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of a data set under $FEWSHOT_DATA; the test is skipped without it."""

    def folder(name):
        if not REAL_DATA or not (REAL_DATA / name).is_dir():
            pytest.skip(f"needs {name} in $FEWSHOT_DATA")
        return REAL_DATA / name

    return folder


@pytest.fixture(scope="session")
def tiny_run(shared):
    """The results of a method's one short run, which all tests and workers share, and must leave as it is."""

    @cache
    def results_of(case):
        folder = shared / f"tiny-{fingerprint(case)}"
        with FileLock(folder.with_suffix(".lock")):
            return (
                Run(folder).results
                if Run(folder).is_finished
                else fewshot.train(*tiny_command(case), f"run_dir={folder}")
            )

    return results_of


@pytest.fixture(scope="session")
def timm_folders(tmp_path_factory):
    return save_networks(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli, tmp_path):
    """Runs a command that must exit 2 before any training, and returns its message."""

    def run(*arguments):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.pt")}
        outcome = cli(*arguments)
        assert (outcome.status, outcome.out) == (2, ""), outcome
        assert "Traceback" not in outcome.err
        assert "Error executing job" not in outcome.err
        assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.pt")} == before
        return outcome.err.partition("fewshot: error: ")[2]

    return run


@pytest.fixture
def mishaps(monkeypatch):
    """The start of a command that sweeps `Mishap`."""
    Path("own/method").mkdir(parents=True)
    Path("own/method/mishap.yaml").write_text(CONFIG)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return "train", "-m", "--config-dir", "own", "method=mishap", "episode.train_way=5", *TINY
