import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import pytest

import fewshot
import reference
from fewshot.runs.run import Run
from tests.commands.test_regression import WAVES
from tests.support import ROOT, TINY, coloured_classes

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def write_files_of(page, monkeypatch):
    for name, content in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
        monkeypatch.delitem(sys.modules, Path(name).stem, raising=False)
    monkeypatch.syspath_prepend(".")


@pytest.fixture
def extending(monkeypatch):
    """The page's files are written. Gives its command that holds a word."""
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    write_files_of(page, monkeypatch)
    return lambda word: shlex.split(re.search(rf"python -m fewshot (train .*{word}.*)", page)[1])


def test_the_example_of_a_method_trains_and_evaluates(cli, refused, extending):
    trained = cli(*extending("tuned_means"), *TINY, "run_dir=run")
    assert trained.out.startswith("tuned_means on glyphs")
    assert cli("eval", "run=run", "--config-dir", "my_configs").out == trained.out
    assert fewshot.evaluate("run=run", "method.steps=0", config_dir="my_configs")["method"] == "tuned_means"
    assert "tuned_means" in cli("list", "--config-dir", "my_configs").out
    assert "--config-dir" in refused("eval", "run=run")


@pytest.mark.slow
@pytest.mark.parametrize(("page", "method"), [("extending.md", "tuned_means"), ("tutorial.md", "cosine_net")])
def test_the_manuals_methods_pass_the_check(cli, monkeypatch, page, method):
    write_files_of((ROOT / "docs" / page).read_text(encoding="utf-8"), monkeypatch)
    outcome = cli(
        "check", f"method={method}", "backbone.width=16", "dataset.image_size=16", "--config-dir", "my_configs"
    )
    assert outcome.status == 0, outcome.out


def test_the_example_of_a_backbone_and_a_data_set_learns(cli, extending):
    out = cli(*extending("stripes"), "eval.episodes=20").out
    assert out.startswith("protonet on stripes (perceptron")
    assert float(out.splitlines()[2].split()[5]) > 50  # chance is 20


def test_the_example_of_a_protocol_chooses_by_its_metric_and_is_imported_only_on_request(cli, refused, extending):
    assert "error % ± 95% interval" in cli(*extending("noisy"), *TINY, "eval.shots=[5]", "run_dir=run").out
    results = Run(Path("run")).results
    errors = {point["step"]: point["value"] for point in results["validations"]}
    assert (results["protocol"], results["selection"]["val_value"]) == ("noisy.OneWrongLabel", min(errors.values()))
    assert "If you trust it" in refused("eval", "run=run")
    assert fewshot.evaluate("run=run", "eval.protocol=noisy.OneWrongLabel")["results"] == results["results"]
    assert "one way and shot" in refused("eval", "run=run", "eval.protocol=noisy.OneWrongLabel", "eval.shots=[1,2]")
    usual = fewshot.evaluate("run=run", "eval.protocol=null")
    assert (usual["selection"]["metric"], usual["results"][0]["metric"]) == ("error", "accuracy")
    assert "Error in percent (lower is better)" in Path(cli("report", "runs=run") and "report/table.tex").read_text()


def test_the_example_of_a_task_learns_by_its_own_metric(extending):
    words = ("method=maml", "budget=short", "train.steps=100", "train.val_episodes=20", "eval.episodes=50")
    [row] = fewshot.train(*words, dataset=import_module("lines").Lines)["results"]
    assert row["metric"] == "mae" and row["value"] < 0.8  # answering 0 gives 1.15


def test_the_python_example_of_predicting_names_the_images(capsys, monkeypatch):
    """With the pixels in the place of a pretrained backbone."""
    monkeypatch.setattr("fewshot.modalities.images.Images.usual_backbone", lambda _: ["backbone=pixels"])
    coloured_classes("examples", ["cat", "dog"])
    coloured_classes("new", ["dog"], 1)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "own-classifier.md").read_text("utf-8"), re.DOTALL)[1], {})
    assert re.match(r"new/dog/0.png dog 0.8\d+\ntorch.Size\(\[1, 21168\]\) tensor\(\[0.9", capsys.readouterr().out)


def test_the_example_of_a_sampler_gives_a_long_tail(cli, extending):
    verb, *words = extending("long_tail")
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
    assert re.search(r"protonet +Sequential .* \d\d\.\d\d ± ", capsys.readouterr().out)


@pytest.mark.slow
def test_the_tutorial_ends_in_a_table_of_three_methods(cli, monkeypatch):
    """With generated characters in Omniglot's place, and fewer steps and episodes."""
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    write_files_of(page, monkeypatch)
    commands = re.findall(r"^(?:python -m )?fewshot (.*)", page.replace("\\\n", ""), re.MULTILINE)
    for command in commands:
        words = shlex.split(command.replace("dataset=omniglot", "dataset=glyphs"))
        outcome = cli(*words, *(() if words[0] != "train" else WAVES if "dataset=sinusoid" in words else TINY))
        assert outcome.status == 0, outcome
    assert len(commands) == 6
    assert re.findall(r"^  (\w+) +conv4 .*2 seeds", outcome.out, re.MULTILINE) == [
        "cosine_net",
        "protonet",
        "prototypes",
    ]


def test_the_walk_through_train_links_each_name_to_the_file_that_defines_it():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    links = re.findall(r"\[`([\w.]+)`\]\(\.\./(\S+\.py)\)", page)
    assert len(links) > 10
    for name, file in links:
        assert re.search(rf"(def|class) {name.rpartition('.')[2]}\b", (ROOT / file).read_text(encoding="utf-8")), name


def test_the_reference_is_what_the_code_says():
    """scripts/reference writes it anew."""
    assert {path.name: path.read_text(encoding="utf-8") for path in reference.FOLDER.iterdir()} == reference.pages()


def test_messages_name_only_pages_that_exist():
    files = [*(ROOT / "fewshot").rglob("*.py"), *(ROOT / "configs").rglob("*.yaml")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
