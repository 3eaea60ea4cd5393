"""A method that fails on request, for sweeps in other processes to load through --config-dir."""

import os
import signal
import time
from pathlib import Path

from fewshot.methods.metric.protonet import ProtoNet

CONFIG = "_target_: tests.mishaps.Mishap\nmishap: none\n"


class Mishap(ProtoNet):
    def __init__(self, backbone, setup, *, mishap: str = "none"):
        super().__init__(backbone, setup)
        self.mishap = mishap

    def before_training_step(self, progress):
        if self.mishap == "slow" and Path("dawdle").exists():
            Path(f"pid{os.getpid()}").touch()
            time.sleep(0.2)

    def loss(self, episode, query_labels):
        if self.mishap == "bug":
            raise ZeroDivisionError("a bug of the method's")
        if self.mishap == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        return super().loss(episode, query_labels) * (float("nan") if self.mishap == "diverge" else 1)
