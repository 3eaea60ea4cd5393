from unittest.mock import patch

import pytest

from fewshot.engine import progress
from fewshot.engine.progress import Progress


@pytest.mark.parametrize(("work_before", "left"), [(float, "03:00"), (lambda step: step**2, "07:00")])
def test_the_time_left_follows_the_work_left_and_leaves_the_first_step_out(work_before, left):
    with patch.object(progress, "time") as clock, patch.object(progress, "log") as log:
        clock.monotonic.return_value = 0
        with Progress("train", "step", 5, work_before=work_before) as shown:
            for step, seconds in ((1, 1000), (2, 1060)):
                clock.monotonic.return_value = seconds
                shown.reach(step)
    form, *values = log.info.call_args.args
    assert form % tuple(values) == f"train  step 2/5  {left} left"


def test_no_time_left_is_guessed_before_a_step_has_been_timed():
    with patch.object(progress, "log") as log, Progress("train", "step", 5) as shown:
        shown.show(val="20%")
        shown.write_line(0)
        shown.reach(1)
        shown.write_line(1)
    lines = [call.args[0] % call.args[1:] for call in log.info.call_args_list]
    assert lines == ["train  step 0/5  val 20%", "train  step 1/5  val 20%"]
