import re
import shlex
import sys
from pathlib import Path

import pytest

import fewshot
from tests.support import ROOT, TINY, coloured_classes

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def write_files_of(page, monkeypatch):
    for name, content in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
        monkeypatch.delitem(sys.modules, Path(name).stem, raising=False)
    monkeypatch.syspath_prepend(".")


def test_the_worked_example_of_a_new_method_trains_and_evaluates(cli, refused, monkeypatch):
    page = (ROOT / "docs" / "adding-a-method.md").read_text(encoding="utf-8")
    write_files_of(page, monkeypatch)

    trained = cli(*shlex.split(re.search(r"python -m fewshot (.*)", page)[1]), *TINY, "run_dir=run")
    assert trained.out.startswith("cosine_net on glyphs")
    assert cli("eval", "run=run", "--config-dir", "my_configs").out == trained.out
    assert fewshot.evaluate("run=run", config_dir="my_configs")["method"] == "cosine_net"
    assert fewshot.train("method=cosine_net", *TINY, config_dir="my_configs")["method"] == "cosine_net"
    assert "cosine_net" in cli("list", "--config-dir", "my_configs").out
    assert "--config-dir" in refused("eval", "run=run")

    all_three = cli(*shlex.split(re.findall(r"python -m fewshot (train.*)", page)[1]), "eval.episodes=20").out
    assert all_three.startswith("cosine_net on stripes (perceptron")
    assert float(all_three.splitlines()[2].split()[5]) > 50  # chance is 20


def test_the_python_example_of_predicting_names_the_images(capsys, monkeypatch):
    """With the pixels in the place of a pretrained backbone."""
    monkeypatch.setattr("fewshot.modalities.images.Images.usual_backbone", lambda _: ["backbone=pixels"])
    coloured_classes("examples", ["cat", "dog"])
    coloured_classes("new", ["dog"], 1)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "own-classifier.md").read_text("utf-8"), re.DOTALL)[1], {})
    assert re.match(r"new/dog/0.png dog 0.8\d+\ntorch.Size\(\[1, 21168\]\) tensor\(\[0.9", capsys.readouterr().out)


def test_the_example_of_a_sampler_gives_a_long_tail(cli, monkeypatch):
    page = (ROOT / "docs" / "episodes.md").read_text(encoding="utf-8")
    write_files_of(page, monkeypatch)
    verb, *words = shlex.split(re.search(r"python -m fewshot (.*)", page)[1])
    assert "long_tail.LongTail" in cli(verb, *TINY, *words).out
    episode, _ = next(fewshot.episodes(*words, query=1))
    assert sorted(episode.support_labels[0].bincount().tolist()) == [1, 1, 1, 2, 4]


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


def test_the_python_page_runs_from_top_to_bottom(monkeypatch, capsys):
    """With generated characters in Omniglot's place, and fewer steps and episodes."""
    program = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL))
    small = '"dataset=glyphs", "dataset.train_classes=24", "dataset.val_classes=6", "dataset.test_classes=8"'
    program = program.replace('"dataset=omniglot"', f'{small}, "eval.episodes=10"').replace("count=600", "count=10")
    exec(program.replace('"train.steps=200"', '"train.steps=3", "train.val_episodes=4"'), names := {})
    assert sum(names["accuracies"]) / 10 == pytest.approx(names["protonet"]["results"][0]["accuracy"])
    assert not names["network"][0].weight.equal(names["my_module"][0].weight)
    assert re.search(r"TunedMeans +conv4 .* \d\d\.\d\d ± ", capsys.readouterr().out)


def test_the_tutorial_ends_in_a_table_of_three_methods(cli, monkeypatch):
    """With generated characters in Omniglot's place, and fewer steps and episodes."""
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    write_files_of(page, monkeypatch)
    commands = re.findall(r"^(?:python -m )?fewshot (.*)", page.replace("\\\n", ""), re.MULTILINE)
    for command in commands:
        words = shlex.split(command.replace("dataset=omniglot", "dataset=glyphs"))
        outcome = cli(*words, *(TINY if words[0] == "train" else ()))
        assert outcome.status == 0, outcome
    assert len(commands) == 4
    assert re.findall(r"^  (\w+) +conv4 .*2 seeds", outcome.out, re.MULTILINE) == [
        "cosine_net",
        "protonet",
        "prototypes",
    ]


def test_the_walk_through_train_links_each_name_to_the_file_that_defines_it():
    page = (ROOT / "docs" / "train-in-the-code.md").read_text(encoding="utf-8")
    links = re.findall(r"\[`([\w.]+)`\]\(\.\./(\S+\.py)\)", page)
    assert len(links) > 20
    for name, file in links:
        assert re.search(rf"(def|class) {name.rpartition('.')[2]}\b", (ROOT / file).read_text(encoding="utf-8")), name
