import re
import subprocess
import sys

from tests.support import ROOT


def labels_from_the_example(name, arguments):
    """Runs a program of docs/own-classifier.md in a process that cannot import torch or fewshot."""
    page = (ROOT / "docs" / "own-classifier.md").read_text(encoding="utf-8")
    program = re.search(rf"`{name}`:\n\n```python\n(.*?)```", page, re.DOTALL)[1]
    barred = "import sys; sys.modules.update(torch=None, fewshot=None)\n"
    command = [sys.executable, "-c", barred + program, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
