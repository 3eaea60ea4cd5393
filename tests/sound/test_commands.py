import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from check_gpu.stand_ins import chirp, save_chirps, save_speech_encoder, save_wave
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.split import Listing
from fewshot.errors import UsageError
from fewshot.sound.datasets import FSDD, FSGDD, Recordings
from fewshot.sound.speakers import OneSpeaker, SpeakersApart
from tests.support import (
    FOR_IMAGES,
    WITH_SUPPORT,
    Crash,
    assert_same_run,
    before_step,
    crash,
    csv_rows,
    mostly_slow,
    overrides_of,
)

BRIEF = ("backbone.width=8", "episode.way=3", "episode.query=2", "eval.episodes=2", "eval.shots=[1]")


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return save_chirps(tmp_path_factory.mktemp("sound") / "tones", 10, speakers=4)


@pytest.fixture(scope="session")
def whisper(tmp_path_factory):
    save_speech_encoder(folder := tmp_path_factory.mktemp("whisper"))
    return f"backbone.name={folder}"


@pytest.fixture
def on_tones(tones):
    return "dataset=folder", f"dataset.root={tones}"


def split_by(kind, speakers):
    """`speakers` has those of each class's examples."""
    ends = np.cumsum(list(map(len, speakers)))
    rows = {f"{place}": np.arange(end - len(speakers[place]), end) for place, end in enumerate(ends)}
    split = kind("test", Listing(rows, dict.fromkeys(rows, "")), list(rows))
    split.speakers = np.concatenate(speakers)
    return split


@given(st.integers(2, 5), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_no_speaker_is_on_both_sides_of_an_episode(voices, shot, are_shared, seed):
    split = split_by(
        SpeakersApart, [np.repeat(np.arange(voices) + 9 * label * (not are_shared), 3) for label in range(6)]
    )
    draw = draw_episodes(split, EpisodeSpec(5, shot, 3), seed, range(3))
    for examples, labels, classes in zip(draw.examples, draw.labels, draw.classes, strict=True):
        supports, queries = np.split(split.speakers[examples], [draw.supports])
        assert not set(supports) & set(queries) and len(set(examples)) == len(examples)
        assert (split.labels[examples] == classes[labels]).all()


def test_adaptation_has_one_speaker_an_episode_and_meets_them_all():
    split = split_by(OneSpeaker, [np.repeat([0, 1, 2], 4)] * 3)
    examples = draw_episodes(split, EpisodeSpec(3, 2, 2), 0, range(20)).examples
    assert {tuple(set(row)) for row in split.speakers[examples].tolist()} == {(0,), (1,), (2,)}
    assert {len(set(row)) for row in examples} == {12}


def test_speakers_who_cannot_be_kept_apart_are_refused_with_the_way_out(refused, on_tones):
    assert "dataset.mix_speakers" in refused("eval", *on_tones, "episode.query=10", "eval.shots=[1]")
    assert "dataset.mix_speakers" in refused("eval", *on_tones, *BRIEF, "eval.sampler=dirichlet")
    mixed = fewshot.evaluate(*on_tones, *BRIEF, "episode.query=10", "dataset.mix_speakers=true")
    assert "A speaker may be among both" in " ".join(mixed["notes"])


def test_speakers_come_from_folders_or_names_and_copies_count_once(tmp_path):
    for seed, name in enumerate(["a/ann_1", "a/bob_1", "b/ann_2", "b/bob_2"]):
        save_wave(Path(f"flat/{name}.wav"), chirp(300, seed))
    shutil.copy("flat/a/ann_1.wav", "flat/b/ann_3.wav")
    unknown, named = (
        Recordings(root=Path("flat"), speaker_pattern=each).load(tmp_path, tmp_path) for each in (None, "(.*)_")
    )
    assert [type(data.splits["test"]) is SpeakersApart for data in (unknown, named)] == [False, True]
    assert len(named.splits["test"]) == 4 and "ann_1.wav = flat/b/ann_3.wav" in named.caveats[0]
    with pytest.raises(UsageError, match="no speaker in a/ann_1"):
        Recordings(root=Path("flat"), speaker_pattern="x").load(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("kind", "name"), [(FSDD, "{digit}_voice{speaker}_0.wav"), (FSGDD, "R1S{speaker}T1D{digit}.wav")]
)
def test_spoken_digits_are_alike_from_a_download_and_from_a_folder(kind, name, tmp_path):
    Path("mirror").mkdir()
    with zipfile.ZipFile(f"mirror/{kind.downloads[0].name}", "w") as archive:
        for digit, speaker in np.ndindex(10, 2):
            archive.write(
                save_wave(Path("copy/deep", name.format(digit=digit, speaker=speaker)), chirp(300, 2 * digit + speaker))
            )
    fetched = kind(mirror=Path("mirror").absolute().as_uri()).load(tmp_path / "data", tmp_path)
    assert fetched.fingerprint == kind(root=Path("copy")).load(tmp_path, tmp_path).fingerprint
    assert sorted(name for split in fetched.splits.values() for name in split.classes) == sorted(kind.digits)
    assert "it has 20 recordings" in fetched.caveats[0]


def test_a_network_learns_from_scratch_resumes_and_is_reported(cli, on_tones):
    words = (*on_tones, "backbone.width=16", "episode.query=3", "episode.train_query=3", "eval.shots=[1]")
    words += ("eval.episodes=20", "train.steps=12")
    trained = fewshot.train(*words, "run_dir=runs/unbroken")
    with before_step(5, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=runs/broken", "train.checkpoint_seconds=0")
    fewshot.train(*words, "run_dir=runs/broken")
    assert_same_run("runs/unbroken", "runs/broken")
    assert trained["results"][0]["accuracy"] > 0.8 and trained["dataset"] == "recordings"
    assert "log_mel" in cli("report", "runs=runs").out


@pytest.mark.parametrize("method", mostly_slow([name for name in WITH_SUPPORT if name not in FOR_IMAGES]))
def test_every_method_that_needs_no_image_runs_on_sound(method, on_tones):
    words = (*overrides_of(method, brief=True), *on_tones, *BRIEF, "budget=smoke")
    if method == "semantic_augmentation":
        pytest.skip("it needs vectors of the classes")
    assert fewshot.train(*words)["results"][0]["episodes"] == 2


def test_adaptation_splits_by_speaker_and_has_a_row_without_it(refused, on_tones):
    words = ("method=layer_transfer", "method.inner_steps=2", "eval.protocol=speaker_adaptation", *on_tones, *BRIEF)
    results = fewshot.train(*words, "backbone.width=16", "train.steps=30", "train.batch_size=32", "eval.episodes=4")
    assert [(row["task"], row["shot"]) for row in results["results"]] == [("adapted", 1), ("no adaptation", 0)]
    assert results["results"][1]["accuracy"] > 0.8 and "leaked" not in results["flags"]
    assert [split["examples"] for split in results["data"]["splits"].values()] == [90, 30]
    assert "none is left to train on" in refused("train", *words, "dataset.test_speakers=4")


@pytest.mark.parametrize("method", ["multitask", "dann"])
def test_a_second_set_of_recordings_serves_as_the_source(method, on_tones):
    for seed, (label, number) in enumerate(np.ndindex(10, 4), start=500):
        save_wave(
            Path(f"other/{'tone' if method == 'dann' else 'hum'}{label}/{number}.wav"),
            chirp(150 * 1.3**label, seed, 0.4),
        )
    words = BRIEF if method == "multitask" else BRIEF[:1]
    results = fewshot.train(
        f"method={method}", *on_tones, "source=folder", "source.root=other", *words, "train.steps=2"
    )
    assert "transfer" in results["flags"] and "leaked" not in results["flags"]


def test_fit_chooses_a_layer_and_its_file_names_recordings(cli, refused, whisper):
    save_chirps(Path("examples"), 3, speakers=2)
    fitted = cli("fit", "support=examples", whisper, "reject=0.05", "out=own.fewshot")
    assert all(f"layer {layer} of" in fitted.out for layer in range(3)), fitted
    assert "layer 0 of" not in cli("fit", "support=examples", whisper, "backbone.layer=1", "out=one.fewshot").out

    save_wave(Path("new/a_tone.wav"), chirp(250, 99, 0.18))
    save_wave(Path("new/b_noise.wav"), np.random.default_rng(0).uniform(-1, 1, 4000))
    save_wave(Path("new/c_silence.wav"), np.zeros(4000))
    outcome = cli("predict", "model=own.fewshot", "query=new")
    assert outcome.status == 1 and "c_silence.wav: it is silent" in outcome.err
    assert [row["label"] for row in csv_rows("predictions.csv")] == ["tone1", ""]
    assert cli("embed", "query=examples", whisper).status == 0
    assert np.load("features.npz")["features"].shape == (18, 16)
    assert "cannot be exported" in refused("export", "model=own.fewshot", "out=own.pt2")


def test_the_end_of_a_long_recording_is_heard_and_a_table_may_list_files(whisper):
    rows = [
        f"{save_wave(Path(f'{pitch}_{n}.wav'), chirp(pitch, n, 1))},{pitch}\n"
        for pitch in (300, 2000)
        for n in range(3)
    ]
    Path("list.csv").write_text("path,label\n" + "".join(rows))
    predictor = fewshot.Predictor(whisper, "backbone.layer=0").fit("list.csv")
    tick = np.r_[0.01, np.zeros(16_000 * 70)]
    late = [save_wave(Path(f"late{pitch}.wav"), np.r_[tick, chirp(pitch, 9, 9)]) for pitch in (300, 2000)]
    assert [answer.label for answer in predictor.predict(late)] == ["300", "2000"]
