import gzip
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from check_gpu.stand_ins import save_parallel
from fewshot.data.episode import Episode
from fewshot.errors import UsageError
from fewshot.methods.base import Setup
from fewshot.stats import ci95
from fewshot.translation.corpus import Multi30k, ParallelFiles
from fewshot.translation.method import Translation, noised
from fewshot.translation.modality import Vocabulary
from fewshot.translation.network import END, FIRST_TAG, MASK, PAD, START, Encoder
from fewshot.translation.scoring import LanguageGuesser, bleu_by_sentence, chrf_by_sentence
from tests.support import Crash, assert_same_run, before_step, crash, csv_rows

SMALL = ("method=translation", "dataset=parallel", "dataset.root=texts", "budget=short", "backbone.vocabulary=340")
SMALL += ("backbone.width=32", "backbone.layers=1", "train.batch_size=48")
FORMS = [{}, {"tag": "source", "denoising": 0}, {"decoders": "each"}]


def loaded(root="texts", **options):
    return ParallelFiles(root=Path(root), **options).load(Path(), Path())


def untrained(**options):
    encoder = Encoder(["a", "b"], vocabulary=300, width=16, layers=2, heads=2, dropout=0)
    return Translation(encoder, Setup((16,), 1, 0), **options).double().eval()


def sentence(tag, *words, length=7):
    return [FIRST_TAG + tag, *words, END, *[PAD] * (length - len(words) - 2)]


def next_logits(method, source, tag, written):
    """One sentence, without padding or a cache."""
    encoder, tag = method.backbone, FIRST_TAG + tag
    source = [token for token in source[1:] if token != PAD]
    source, first = ([tag, *source], START) if method.tag == "source" else (source, tag)
    decoder = method.decoders[(tag - FIRST_TAG) * (len(method.decoders) > 1)]
    states = decoder(encoder.embedded(torch.tensor([[first, *written]])), encoder.encode(torch.tensor([source])), None)
    return encoder.words.weight @ states[0, -1]


@pytest.mark.parametrize("options", FORMS)
def test_the_loss_is_the_cross_entropy_of_each_next_token(options):
    method = untrained(**options | {"denoising": 0, "label_smoothing": 0})
    pairs = [[sentence(0, 20, 21, 22), sentence(1, 30)], [sentence(1, 31), sentence(0, 23, 24, 25, 26)]]
    losses = [
        -next_logits(method, source, target[0] - FIRST_TAG, target[1:place]).log_softmax(0)[target[place]]
        for source, target in pairs
        for place in range(1, target.index(END) + 1)
    ]
    query = torch.tensor([pairs])
    torch.testing.assert_close(
        method.loss(Episode(query[:, :0], query[:, :0], query, 1), None), torch.stack(losses).mean()
    )


@pytest.mark.parametrize("options", FORMS)
@torch.no_grad()
def test_a_batch_decoded_with_the_cache_is_each_sentence_decoded_without(options):
    method, sources = untrained(**options), [sentence(0, 20, 21, 22, 23), sentence(0, 40), sentence(0, 50, 51)]
    for decoder in method.decoders:  # or a token would only ever predict itself
        decoder.norm.weight.normal_()
    for source, row in zip(sources, method.translate(torch.tensor(sources), "b").tolist(), strict=True):
        written = []
        while len(written) < 2 * (source.index(END) + (method.tag == "source")) + 10 and END not in written:
            written.append(int(next_logits(method, source, 1, written).argmax()))
        assert row == written + [PAD] * (len(row) - len(written)) and len(set(written)) > 1


@given(st.integers(0, 20), st.integers(0, 999))
def test_noise_only_drops_masks_and_moves_words(words, seed):
    torch.manual_seed(seed)
    [row] = noised(torch.tensor([sentence(1, *range(100, 100 + words), length=25)])).tolist()
    kept = [token for token in row[1 : row.index(END)] if token != MASK]
    assert row[0] == FIRST_TAG + 1 and set(row[row.index(END) + 1 :]) == {PAD} and len(set(kept)) == len(kept)
    assert all(100 <= earlier <= later + 3 for place, earlier in enumerate(kept) for later in kept[place:])


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3))
def test_the_vocabulary_writes_back_any_text(texts):
    vocabulary = Vocabulary.learned(["a"], ["some words, some more"], 300)
    tokens = torch.from_numpy(vocabulary.tokens(texts, ["a"] * len(texts)))
    assert vocabulary.sentences(tokens) == [" ".join(text.split()) for text in texts]


def test_the_scores_are_sacrebleus_with_its_bootstraps_interval():
    chance = np.random.default_rng(0)
    references = [" ".join(chance.choice(list("abcdefgh"), 12)) for _ in range(200)]
    outputs = [" ".join(word if chance.random() < 0.7 else "x" for word in each.split()[:11]) for each in references]
    (bleu, signature), (chrf, _) = bleu_by_sentence(outputs, references, "de"), chrf_by_sentence(outputs, references)
    expected = sacrebleu.BLEU().corpus_score(outputs, [references], n_bootstrap=300)
    assert (bleu.mean(), chrf.mean()) == pytest.approx(
        (expected.score, sacrebleu.corpus_chrf(outputs, [references]).score)
    )
    assert ci95(bleu) == pytest.approx(float(str(expected).partition("± ")[2].partition(")")[0]), rel=0.2)
    assert "tok:13a" in signature and "tok:zh" in bleu_by_sentence(outputs[:2], references[:2], "zh_CN")[1]


def test_the_language_of_a_sentence_is_told_by_its_pieces():
    texts = {"en": ["the dog", "a cat"], "de": ["der Hund", "eine Katze"]}
    guess = LanguageGuesser(texts, Vocabulary.learned(list(texts), [*texts["en"], *texts["de"]] * 2, 300).pieces, 300)
    assert guess(["the cat", "eine Hund the", ""]) == ["en", "de", None]


def test_no_sentence_is_in_two_training_pairs_or_in_training_and_test():
    save_parallel(Path("texts"))
    splits = loaded().splits
    with_german, with_french = ({source for source, _ in splits["train"].of(("en", each))} for each in ("de", "fr"))
    tested = {source for name in ("val", "test") for source, _ in splits[name].of(("en", "de"))}
    assert len(with_german | with_french | tested) == 300 == len(with_german) + len(with_french) + len(tested)
    assert splits["train"].classes == ["de-en", "en-de", "en-fr", "fr-en"] and len(splits["test"].classes) == 6


def test_files_as_people_save_them_give_the_same_data():
    save_parallel(Path("texts"))
    clean, texts = loaded().fingerprint, {path: path.read_text("utf-8") for path in sorted(Path("texts").iterdir())}
    for (path, text), encoding in zip(texts.items(), ("utf-16", "utf-8-sig", "utf-8"), strict=True):
        content = (text.replace(" ", "  ").replace("\n", " \r\n") + "\r\n").encode(encoding)
        path.unlink()
        path.with_name(f"{path.name}.txt.gz").write_bytes(gzip.compress(content))
    assert loaded().fingerprint == clean


def test_each_pair_may_have_files_of_its_own_and_faults_are_named():
    lines = {path.suffix[1:]: path.read_text("utf-8").splitlines(True) for path in save_parallel(Path("all")).iterdir()}
    Path("texts").mkdir()
    for other, part in (("de", slice(200)), ("fr", slice(100, None))):
        for language in ("en", other):
            Path(f"texts/news.en-{other}.{language}").write_text("".join(lines[language][part]), "utf-8")
    assert "No test files pair de-fr, fr-de" in loaded().caveats[1]
    with pytest.raises(UsageError, match=r"language 'es'.*de, en, fr"):
        loaded(languages=("en", "es"))
    with pytest.raises(UsageError, match="in both de and fr"):
        loaded(languages=("de", "fr"))
    Path("texts/news.en-de.de").write_text("".join(lines["de"][:199]), "utf-8")
    with pytest.raises(UsageError, match=r"en-de\.en has 200, and .*en-de\.de has 199"):
        loaded()


def test_the_usual_names_of_test_and_validation_files_are_never_trained_on():
    for name, split in (("latest", "train"), ("newsdev2014", "val"), ("newstest2014", "test")):
        Path("dev").mkdir(exist_ok=True)
        for language in ("en", "de"):
            Path(f"dev/{name}.{language}").write_text(f"{split} 1\n{split} 2\n")
    splits = loaded("dev", languages=("en", "de")).splits
    assert {name: split.pairs[0][0] for name, split in splits.items()} == {name: f"{name} 1" for name in splits}


def test_multi30k_takes_any_of_its_languages_with_the_test_set_of_2016():
    Path("copy").mkdir()
    for file in Multi30k.downloads:
        Path("copy", file.name).write_bytes(gzip.compress("".join(f"{file.name} {n}\n" for n in range(9)).encode()))
    data = Multi30k(root=Path("copy"), languages=("cs", "fr")).load(Path(), Path())
    assert data.splits["test"].of(("fr", "cs"))[0] == ("test_2016_flickr.fr.gz 0", "test_2016_flickr.cs.gz 0")
    assert [len(split) for split in data.splits.values()] == [18] * 3 and not data.caveats


def test_a_run_resumes_and_its_vocabulary_has_no_test_word(refused):
    save_parallel(Path("texts"), 60)
    for language in ("en", "de", "fr"):
        Path(f"texts/test.{language}").write_text("zzqq zzqq\nzzqq zzqq zzqq\n")
    words = (*SMALL, "train.steps=4", "train.val_every=2", "backbone.dropout=0.1")
    fewshot.train(*words, "run_dir=unbroken")
    with before_step(3, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=broken")
    fewshot.train("run=broken")
    assert_same_run("unbroken", "broken")
    assert "zz" not in Path("broken/data.json").read_text().partition('"vocabulary"')[2]
    assert "needs classes" in refused("train", *SMALL[1:4], "method=protonet")


@pytest.mark.slow
def test_it_learns_a_pair_that_it_never_saw_and_translates_a_users_file(cli, refused):
    save_parallel(Path("texts"), 600)
    results = fewshot.train(*SMALL, "train.steps=300", "optimizer.lr=0.02", "run_dir=outputs/run")
    rows = {row["task"]: row for row in results["results"] if row["metric"] == "bleu"}
    assert [task for task in rows if rows[task].get("zero_shot")] == ["de-fr", "fr-de"]
    assert min(rows[task]["value"] for task in ("en-fr", "de-fr through en")) > 80 and rows["de-fr"]["chrf"] > 60
    assert rows["de-fr"]["right_language"] > 0.9 and "version:" in results["signatures"]["de-fr bleu"]

    Path("own.txt").write_text("one two three\n\nfour five\n")
    assert cli("predict", "run=outputs/run", "query=own.txt", "to=fr").status == 0
    assert [row["translation"] for row in csv_rows("translations.csv")] == ["un deux trois", "", "quatre cinq"]
    assert "and not 'es'" in refused("predict", "run=outputs/run", "query=own.txt", "to=es")
    shown = cli("report").out
    assert "bleu by pair" in shown and "(zero-shot)" in shown and results["samples"][0]["reference"] in shown
