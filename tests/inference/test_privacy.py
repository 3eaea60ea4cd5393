"""What leaves the machine holds no example, and names no folder."""

import base64
import re
from pathlib import Path

import pytest
import torch

import fewshot
from tests.support import ROOT, coloured_classes

TICKETS = {"kabar": ["kabar by Ann Secret", "kabar near"], "kadex": ["kadex by Bob Secret", "kadex near"]}
ENCODER = (f"backbone.name={ROOT / 'tests/runs/inputs/encoder'}", "backbone.pooling=mean")


@pytest.mark.parametrize("method", ["prototypes", "kernel_ridge", "setfit"])
def test_a_saved_classifier_holds_no_text_unless_asked_and_answers_alike(method):
    for keeps in (False, True):
        predictor = fewshot.Predictor(*ENCODER, f"method={method}", f"keep_examples={keeps}").fit(TICKETS)
        predictor.save("m")
        assert (b"Secret" in Path("m").read_bytes(), bytes(ROOT) in Path("m").read_bytes()) == (keeps, False)
        assert fewshot.Predictor.load("m").predict(["kadex one"]) == predictor.predict(["kadex one"])


def test_the_tokens_of_a_tuned_methods_examples_stay_behind_too():
    fewshot.Predictor(*ENCODER, "method=setfit").fit(TICKETS).save("m")
    assert len(torch.load("m", weights_only=True)["support"].unique(dim=0)) == 1
    with pytest.raises(fewshot.UsageError, match="keep_examples=true"):
        fewshot.Predictor.load("m").add({"kabar": ["one"]})


def test_a_method_that_answers_with_the_images_themselves_is_saved_only_on_request(cli, tiny_run):
    words = ("fit", f"run={tiny_run('maml')['run_dir']}", f"support={coloured_classes('five', 'abcde', 1)}")
    outcome = cli(*words)
    assert (outcome.status, "keep_examples=true" in outcome.err, Path("model.fewshot").exists()) == (2, True, False)
    assert cli(*words, "keep_examples=true").status == 0


def test_neither_a_classifier_of_images_nor_a_contact_sheet_names_a_folder(cli, tmp_path):
    folder = coloured_classes(tmp_path / "ann_secret", ["cat", "dog"], 2)
    cli("fit", f"support={folder}", "backbone=pixels", "dataset.image_size=4")
    cli("predict", "model=model.fewshot", f"query={folder}", "sheet=s.html")
    page = Path("s.html").read_bytes()
    pictures = b"".join(map(base64.b64decode, re.findall(rb"base64,([^\"]+)", page)))
    assert pictures and b"ann_secret" not in Path("model.fewshot").read_bytes() + page + pictures
