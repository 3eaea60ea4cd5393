import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

import fewshot
from check_gpu.stand_ins import TOPICS, save_encoder, sentences_on
from fewshot.backbones import transformer
from fewshot.backbones.joined_encoders import JoinedEncoders
from fewshot.backbones.transformer import Transformer
from fewshot.data.text.sentences import Sentence
from tests.processes import finish, start
from tests.support import TINY, experiment_of

TEXTS = ["kabar", *sentences_on("lodex", 9), "the " * 30]


def loaded(folder, **options):
    backbone = Transformer(None, name=str(Path(folder).absolute()), **options)
    backbone.load_pretrained()
    return backbone.eval()


def make_sentence_encoder(folder, *modules):
    names = ["Transformer", "Pooling", *modules]
    (folder / "modules.json").write_text(json.dumps([{"type": f"st.models.{name}", "path": name} for name in names]))
    (folder / "Pooling").mkdir(exist_ok=True)
    (folder / "Pooling/config.json").write_text('{"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true}')


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
@torch.no_grad()
def test_in_padded_groups_a_sentence_has_the_features_that_the_library_gives_it_alone(kind, tmp_path, monkeypatch):
    from transformers import AutoModel, AutoTokenizer

    monkeypatch.setitem(transformer._TOKENS_AT_ONCE, "cpu", (16, 40))
    folder = save_encoder(tmp_path / kind, kind)
    network, tokenizer = AutoModel.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)
    pairs = [*((text, "") for text in TEXTS), ("the kabar", "was near")]
    alone = [network(**tokenizer(text, second or None, return_tensors="pt"))[0][0] for text, second in pairs]
    for pooling, expected in ((None, [states[0] for states in alone]), ("mean", [states.mean(0) for states in alone])):
        backbone = loaded(folder, pooling=pooling)
        torch.testing.assert_close(backbone(backbone.tokenize([Sentence(*p) for p in pairs])), torch.stack(expected))
    assert backbone(backbone.tokenize([Sentence("the " * 10_000)])).isfinite().all()
    assert [len(block) > 0 for block in backbone.parameter_blocks()] == [True] * 3
    assert len(backbone.feed_forward_parameters()) == 2 * 6  # two dense layers and a norm, with their biases


@torch.no_grad()
def test_a_sentence_encoder_brings_its_own_pooling(texts, tmp_path):
    folder = shutil.copytree(texts / "encoder", tmp_path / "encoder")
    make_sentence_encoder(folder, "Normalize")
    own, mean = loaded(folder), loaded(folder, pooling="mean")
    tokens = own.tokenize([Sentence(text) for text in TEXTS])
    torch.testing.assert_close(own(tokens), torch.nn.functional.normalize(mean(tokens)))
    make_sentence_encoder(folder, "Dense")
    with pytest.raises(fewshot.UsageError, match="Dense"):
        loaded(folder)


@torch.no_grad()
def test_a_sentence_encoder_brings_its_own_case_and_prompt(texts, tmp_path):
    folder = shutil.copytree(texts / "encoder", tmp_path / "encoder")
    make_sentence_encoder(folder)
    plain = loaded(folder)
    (folder / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    prompts = {"prompts": {"query": "the ", "other": "one "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    tokens = loaded(folder).tokenize([Sentence("KABAR")])
    assert tokens.equal(plain.tokenize([Sentence("the kabar")]))
    (folder / "Pooling/config.json").write_text('{"pooling_mode_mean_tokens": true, "include_prompt": false}')
    states = plain.network(tokens[:, 0], tokens[:, 1])[0]
    torch.testing.assert_close(loaded(folder)(tokens), states[:, 2:].mean(1))


@pytest.mark.parametrize(
    ("pooling", "expected"), [("max", 4), ("last", 1), ("weighted_mean", (4 + 2) / 3), ("root_length_mean", 5 / 2**0.5)]
)
def test_a_pooling_leaves_the_padding_out(pooling, expected):
    states, present = torch.tensor([[[4.0], [1], [9]]]), torch.tensor([[[True], [True], [False]]])
    assert transformer._pool(states, present, pooling).item() == pytest.approx(expected)


@torch.no_grad()
def test_joined_encoders_give_the_features_of_both_at_one_length(texts, tmp_path):
    folders, sentences = [texts / "encoder", save_encoder(tmp_path / "other", "roberta")], [*map(Sentence, TEXTS)]
    joined = JoinedEncoders(None, name=" + ".join(map(str, folders)))
    joined.load_pretrained()
    apart = [torch.nn.functional.normalize(each(each.tokenize(sentences))) for each in map(loaded, folders)]
    torch.testing.assert_close(joined.eval()(joined.tokenize(sentences)), torch.cat(apart, 1) / 2**0.5)


def test_a_run_opens_without_the_files_that_it_started_from(texts, on):
    shutil.copytree(texts / "encoder", "copy")
    words = [*on("text_table"), "backbone.name=copy", "train.steps=2", "train.val_episodes=2"]
    trained = fewshot.train("method=protonet", *words, "run_dir=run")
    shutil.rmtree("copy")
    assert fewshot.evaluate("run=run")["results"] == trained["results"]
    assert fewshot.Predictor("run=run").fit({name: [name] for name in TOPICS[:3]}).predict("kadex")[0].label == "kadex"


@pytest.mark.parametrize(("removed", "told"), [("*.safetensors", "Cannot load"), ("tokenizer*", "no tokenizer")])
def test_a_folder_that_lacks_a_part_is_refused(texts, on, refused, removed, told):
    shutil.copytree(texts / "encoder", "copy", ignore=shutil.ignore_patterns(removed))
    assert told in refused("eval", *on("text_table"), "backbone.name=copy")


def test_text_and_images_do_not_mix(texts, encoder, refused):
    assert "reads text" in refused("eval", *encoder)
    assert "backbone=transformer" in refused("eval", "dataset=text_table", "backbone=conv4")
    assert "feature maps" in refused(
        "train", "method=dn4", "dataset=text_table", *encoder, f"dataset.root={texts}/table.csv"
    )


@pytest.mark.slow
def test_the_image_side_never_imports_transformers(monkeypatch):
    Path("trap").mkdir()
    Path("trap/transformers.py").write_text("raise SystemExit('transformers was imported')")
    monkeypatch.setenv("PYTHONPATH", "trap", prepend=":")
    assert finish(start("train", *TINY)).status == 0


def test_weights_that_are_left_out_are_named(texts, tmp_path, caplog):
    folder = shutil.copytree(texts / "encoder", tmp_path / "encoder")
    loaded(folder)
    assert caplog.messages == []
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1}))
    loaded(folder)
    assert "encoder.layer.1." in caplog.text


def test_without_max_tokens_the_limit_is_the_models_own_and_a_cut_is_known(texts, tmp_path):
    folder = shutil.copytree(texts / "encoder", tmp_path / "encoder")
    assert loaded(folder, max_tokens=None).max_tokens == 80
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 20}')
    backbone = loaded(folder, max_tokens=None)
    fitting, longer, pair = Sentence("the " * 18), Sentence("the " * 19), Sentence("the " * 9, "the " * 9)
    assert [backbone.cuts(each) for each in (fitting, longer, pair)] == [False, True, True]
    assert backbone.tokenize([longer]).shape == (1, 2, 20)


@torch.no_grad()
def test_a_tokenizer_without_a_fast_version_is_stored_and_tokenises_as_the_library_does(texts, tmp_path):
    from transformers import PhobertTokenizer

    folder = shutil.copytree(texts / "encoder", tmp_path / "encoder", ignore=shutil.ignore_patterns("tokenizer*"))
    Path("vocab.txt").write_text("".join(f"{piece} 1\n" for piece in ("a", "b", "ab", "a@@", "b@@")))
    Path("bpe.codes").write_text("a b</w> 1\n")
    (tokenizer := PhobertTokenizer("vocab.txt", "bpe.codes")).save_pretrained(folder)
    record = loaded(folder).record
    shutil.rmtree(folder)
    backbone = Transformer(record, name="gone", max_tokens=12)
    assert backbone.tokenize([Sentence("ab ba", "z")])[0, 0].tolist() == tokenizer("ab ba", "z")["input_ids"]
    assert backbone.tokenize([Sentence("a " * 50)]).shape == (1, 2, 12)


def test_no_kernel_is_fetched_from_the_hub(on):
    from transformers import AutoModel

    with patch.object(AutoModel, "from_pretrained", wraps=AutoModel.from_pretrained) as load:
        experiment_of(*on("text_table"))
    assert load.call_args.kwargs["use_kernels"] is False and load.call_args.kwargs["attn_implementation"] == "eager"
