"""What torchrun and Slurm tell a process about itself."""

import os
from dataclasses import dataclass

SEPARATE_RUNS = "If the processes are meant as separate runs, set WORLD_SIZE=1."


@dataclass(frozen=True)
class Placement:
    rank: int = 0
    count: int = 1
    local_rank: int = 0  # among the ranks of this node
    slurm_step: str | None = None


def placement() -> Placement:
    if "WORLD_SIZE" in os.environ:
        return Placement(_number("RANK"), _number("WORLD_SIZE"), _number("LOCAL_RANK"))
    # Not SLURM_NTASKS, which a batch script has too, where one process runs.
    if (tasks := _number("SLURM_STEP_NUM_TASKS")) > 1:
        step = ".".join(str(_number(f"SLURM_{name}")) for name in ("JOB_ID", "RESTART_COUNT", "STEP_ID"))
        return Placement(_number("SLURM_PROCID"), tasks, _number("SLURM_LOCALID"), step)
    return Placement()


def is_started_again() -> bool:
    """Whether Slurm or torchrun has repeated the command of a job that it had begun."""
    return bool(_number("SLURM_RESTART_COUNT") or _number("TORCHELASTIC_RESTART_COUNT"))


def _number(variable: str) -> int:
    return int(os.environ.get(variable) or 0)
