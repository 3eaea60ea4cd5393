"""How many tasks fit into a device's memory at once. That changes a result by no more than rounding."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import torch

from fewshot.errors import is_out_of_memory
from fewshot.logs import log

Result = TypeVar("Result")
_ANY_NUMBER = 2**30
_SHARE_OF_THE_MEMORY = 0.6  # tasks that are mapped need more than their sum, and memory fragments


class Room:
    def __init__(self, device: torch.device) -> None:
        self.device, self.most_tasks, self.is_measured = device, _ANY_NUMBER, device.type != "cuda"

    @property
    def may_be_short(self) -> bool:
        return self.device.type == "cuda" or self.most_tasks < _ANY_NUMBER

    def measured(self, one_task: Callable[[], Result]) -> Result:
        """Does that work, and sets `most_tasks` by what it took, the first time and where CUDA can tell."""
        if self.is_measured:
            return one_task()
        before = torch.cuda.memory_allocated(self.device)
        torch.cuda.reset_peak_memory_stats(self.device)
        result = one_task()
        taken = max(torch.cuda.max_memory_allocated(self.device) - before, 1)
        free, total = torch.cuda.mem_get_info(self.device)
        # What else is on the card must not change a run that is to repeat exactly.
        room = (total if _must_repeat() else free + torch.cuda.memory_reserved(self.device)) - before
        self.most_tasks, self.is_measured = 2 ** int(math.log2(max(1, _SHARE_OF_THE_MEMORY * room / taken))), True
        return result

    def halves_for(self, error: Exception, tasks: int) -> bool:
        """Whether this many tasks ran out of memory, and fewer are now worth a try."""
        if tasks == 1 or not is_out_of_memory(error) or _must_repeat():
            return False
        self.most_tasks = tasks // 2
        log.info("%d tasks at once ran out of memory, so it goes on with %d.", tasks, self.most_tasks)
        return True

    def in_parts(self, tasks: range, work: Callable[[range], Result]) -> Iterator[tuple[range, Result]]:
        while tasks:
            part = tasks[: self.most_tasks if self.is_measured else 1]
            try:
                result = self.measured(partial(work, part))
            except (RuntimeError, MemoryError) as error:
                if not self.halves_for(error, len(part)):
                    raise
            else:
                yield part, result
                tasks = tasks[len(part) :]


def _must_repeat() -> bool:
    return torch.are_deterministic_algorithms_enabled()
