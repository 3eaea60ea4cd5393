"""The report as it goes into a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import METHODS

DOCUMENT = r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{%s}\begin{document}%s\end{document}"
LONG = ["transductive_finetune", "distribution_calibration", "laplacianshot", *METHODS[:9]]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def accuracies(seed):
    return np.random.default_rng(seed).uniform(0.3, 1, 20)


def compiled(width, *names):
    Path("paper.tex").write_text(DOCUMENT % (width, "".join(rf"\input{{report/{name}}}\clearpage" for name in names)))
    ended = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, stdin=subprocess.DEVNULL)
    log = ended.stdout.decode(errors="replace")
    assert ended.returncode == 0, log[-1500:]
    return re.findall(r"Overfull.*|Float too large.*|.*multiply.defined.*", log)


@pytest.fixture
def two_data_sets(made_up):
    for number, (dataset, method) in enumerate(
        (d, m) for d in ("omniglot", "cifar_fs") for m in ("maml", "protonet", "tim")
    ):
        made_up(f"{number}", accuracies(number), f"method={method}", f"dataset={dataset}", transductive=method == "tim")


def rows_of_the_table():
    lines = re.findall(r"^    \\raggedright (.*) \\tabularnewline", Path("report/table.tex").read_text(), re.MULTILINE)
    return [line.split(" & ") for line in lines]


def test_methods_are_rows_and_data_sets_stand_side_by_side(two_data_sets, reported):
    reported()
    assert [(row[0], len(row)) for row in rows_of_the_table()] == [
        ("Method", 3),
        ("maml (short)", 3),
        ("protonet (short)", 3),
        ("tim (short)", 3),
    ]
    assert f"{100 * accuracies(3).mean():.2f}" in rows_of_the_table()[1][1]
    assert r"\label{tab:fewshot}" in Path("report/table.tex").read_text()


def test_a_layout_chooses_orders_and_names(two_data_sets, reported):
    layout = "methods:\n  protonet: ProtoNet\n  maml: 1.10\ndatasets: [omniglot, cifar_fs]\n"
    layout += "columns: {5w1s: 1 shot}\nlabel: main\n"
    Path("layout.yaml").write_text(layout)
    shown, rows, _ = reported("layout=layout.yaml")
    head, first, second = rows_of_the_table()
    assert (head[1], first[0], second[0]) == (r"\centering 1 shot", "ProtoNet (short)", "1.10 (short)")
    assert f"{100 * accuracies(1).mean():.2f}" in first[1]
    assert "ProtoNet" in shown
    assert {row["method"] for row in rows} == {"protonet", "maml"}
    assert r"\label{tab:main}" in Path("report/table.tex").read_text()


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("methods: [protonett]", "Did you mean 'protonet'"),
        ("rows: [a]", "no key 'rows'"),
        ("[", "Cannot read"),
        ("methods: {maml: [a]}", "must be text"),
    ],
)
def test_a_mistake_in_a_layout_is_named(two_data_sets, refused, layout, message):
    Path("layout.yaml").write_text(layout)
    assert message in refused("report", "layout=layout.yaml")


def test_no_path_is_in_the_tables_or_the_plots(made_up, cli):
    for number, root in enumerate(["/home/ann/my data/birds", "/home/ann/other/birds"]):
        made_up(
            f"{number}",
            accuracies(0),
            "dataset=folder",
            f"dataset.root={root}",
            data={"fingerprint": root[-8:], "benchmark": False},
            pretrained="/home/ann/w",
        )
    cli("report")
    text = "".join(Path("report", name).read_text() for name in ("table.tex", "report.tex"))
    text = re.sub(r"\{\\penalty\d+\}", "", text)
    assert "birds (2)" in text
    assert "ann" not in text + str(list(Path("report/plots").iterdir()))
    assert {path.read_bytes()[:4] for path in Path("report/plots").glob("*.pdf")} == {b"%PDF"}


@needs_latex
@pytest.mark.slow
@pytest.mark.parametrize(("width", "columns"), [("5.5in", 6), ("3.25in", 3)])
def test_twelve_methods_with_three_seeds_fit_a_page_or_a_column(made_up, reported, width, columns):
    for dataset in ("omniglot", "cifar_fs", "mini_imagenet", "fc100", "cub", "aircraft")[:columns]:
        for number, method in enumerate(LONG):
            for seed in range(3):
                made_up(
                    f"{dataset}-{number}-{seed}",
                    accuracies(number + seed),
                    f"dataset={dataset}",
                    seed=seed,
                    method=method,
                )
    reported()
    assert compiled(width, "table", *["report"] * (width == "5.5in")) == []


@needs_latex
@pytest.mark.slow
def test_seventy_tables_and_any_script_compile(made_up, reported):
    for number in range(36):
        for method in ("Прототипы_α", "模型 é ð \\input{x} WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"):
            made_up(
                f"{number}{method[0]}",
                accuracies(number),
                "dataset=folder",
                f"dataset.root=/данные{number}",
                method=method,
                data={"fingerprint": f"{number}"},
            )
    reported()
    assert Path("report/report.tex").read_text().count(r"\begin{table}") > 70
    assert compiled("5.5in", "table", "report") == []
