import re
import shlex
from pathlib import Path

import pytest

import fewshot
from tests.support import ROOT, TINY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_worked_example_of_a_new_method_trains_and_evaluates(cli, refused, monkeypatch):
    page = (ROOT / "docs" / "adding-a-method.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
    monkeypatch.syspath_prepend(".")

    trained = cli(*shlex.split(re.search(r"python -m fewshot (.*)", page)[1]), *TINY, "run_dir=run")
    assert trained.out.startswith("cosine_net on glyphs")
    assert cli("eval", "run=run", "--config-dir", "my_configs").out == trained.out
    assert fewshot.evaluate("run=run", config_dir="my_configs")["method"] == "cosine_net"
    assert fewshot.train("method=cosine_net", *TINY, config_dir="my_configs")["method"] == "cosine_net"
    assert "cosine_net" in cli("list", "--config-dir", "my_configs").out
    assert "--config-dir" in refused("eval", "run=run")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_example_of_a_users_experiment_composes(cli):
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    Path("my_configs/experiment").mkdir(parents=True)
    Path("my_configs/experiment/slow_maml.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    shown = cli("train", "experiment=slow_maml", "--config-dir", "my_configs", "--cfg", "job").out
    assert "lr: 0.0001" in shown
    assert "StridedConv4" in shown
