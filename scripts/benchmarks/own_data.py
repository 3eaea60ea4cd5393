"""Measures `fit` and `predict` on Banking77, xSID and CIFAR-FS, which must lie in $FEWSHOT_DATA.

`xsid` there holds the .conll files of version 0.7 of github.com/mainlp/xsid. Name the parts to run.
"""

import argparse
import csv
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import fewshot
from fewshot.inference.held_out import expected_accuracy
from fewshot.modalities.text import USUAL_ENCODER
from fewshot.stats import auroc, ci95, equal_error_rate

Classes = dict[str, list[Any]]
Figures = Mapping[str, float]
_DRAWS = 5
_SETFIT_ROUNDS = 2
_BINS = 15
_ENGLISH = f"backbone.name={USUAL_ENCODER}"
_MULTILINGUAL = "backbone.name=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
loaded = cache(fewshot.Predictor)


def banking77(file: str) -> Classes:
    classes: Classes = {}
    with Path(os.environ["FEWSHOT_DATA"], "banking77", f"{file}.csv").open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            classes.setdefault(row["category"], []).append(row["text"].strip())
    return classes


def xsid(language: str) -> Classes:
    """Every language has the same sentences, in one order. Only the intents with 20 or more are kept."""
    content = Path(os.environ["FEWSHOT_DATA"], "xsid", f"{language}.test.conll").read_text(encoding="utf-8")
    classes: Classes = {}
    for text, intent in re.findall(r"# text = (.*)\n(?:#.*\n)*?# intent = (.*)", content):
        classes.setdefault(intent, []).append(text)
    return {name: own for name, own in classes.items() if len(own) >= 20}


def drawn(classes: Classes, count: int, draw: object) -> Classes:
    return {name: random.Random(f"{name} {draw}").sample(own, count) for name, own in sorted(classes.items())}


def without(classes: Classes, taken: Classes) -> Classes:
    return {name: [each for each in own if each not in taken[name]] for name, own in classes.items()}


def text_task(draw: int, shots: int = 8) -> tuple[Classes, Classes]:
    return drawn(banking77("train"), shots, draw), banking77("test")


def image_task(draw: int) -> tuple[Classes, Classes]:
    """5 examples of each test class, and 45 queries, from a fixed 50."""
    folders = Path(os.environ["FEWSHOT_DATA"], "cifar_fs", "test").iterdir()
    pool = drawn({folder.name: sorted(folder.iterdir()) for folder in folders}, 50, "pool")
    return (support := drawn(pool, 5, draw)), without(pool, support)


def flat(classes: Classes) -> tuple[list[Any], list[str]]:
    return [each for own in classes.values() for each in own], [name for name, own in classes.items() for _ in own]


def scored(predictor: fewshot.Predictor, queries: Classes) -> Figures:
    inputs, labels = flat(queries)
    answers = predictor.predict(inputs)
    right = np.array([answer.label == label for answer, label in zip(answers, labels, strict=True)])
    confidences = np.array([answer.confidence for answer in answers])
    excess = np.bincount(np.minimum(confidences * _BINS, _BINS - 1).astype(int), confidences - right)
    return {"accuracy": right.mean(), "confidence": confidences.mean(), "ECE": np.abs(excess).sum() / len(right)}


def in_codes(classes: Classes) -> Classes:
    return {f"C{number}": classes[name] for number, name in enumerate(sorted(classes))}


def languages(draw: int) -> Figures:
    """3 examples a class, without the help of names. No query is an example's translation."""
    places = drawn({name: [*range(len(own))] for name, own in xsid("en").items()}, 3, draw)
    figures, (support, queries) = {}, text_task(draw)
    for encoder, words in (("default", ()), ("English", (_ENGLISH,)), ("multilingual", (_MULTILINGUAL,))):
        predictor = loaded("class_names=false", *words)
        figures[f"Banking77, {encoder}"] = scored(predictor.fit(support), queries)["accuracy"]
        for one, other in ("de", "de"), ("zh", "zh"), ("en", "de"), ("en", "zh"):
            predictor.fit({name: [own[place] for place in places[name]] for name, own in xsid(one).items()})
            asked = {
                name: [x for at, x in enumerate(own) if at not in places[name]] for name, own in xsid(other).items()
            }
            figures[f"{one} to {other}, {encoder}"] = scored(predictor, asked)["accuracy"]
    return figures | {"Banking77, cost": figures["Banking77, English"] - figures["Banking77, default"]}


def class_names(draw: int) -> Figures:
    figures = {"alone": scored(loaded().fit(sorted(banking77("test"))), banking77("test"))["accuracy"]}
    for shots in (1, 8):
        support, queries = text_task(draw, shots)
        named, plain = (scored(loaded(*words).fit(support), queries) for words in ((), ("class_names=false",)))
        coded = scored(loaded().fit(in_codes(support)), in_codes(queries))
        gaps = {"gain": named["accuracy"] - plain["accuracy"], "gain of codes": coded["accuracy"] - plain["accuracy"]}
        figures |= {f"{shots}: {key}": value for key, value in (gaps | {**named}).items()}
        figures |= {f"{shots}, without: {key}": value for key, value in plain.items()}
    return figures


def interval(draw: int) -> Figures:
    """How often it holds the accuracy on the test file, over 12 sets of 10 intents with 2 examples each."""
    train, test, figures = banking77("train"), banking77("test"), {}
    for kind, words in (("with names", ()), ("without", ("class_names=false",))):
        holds = []
        for turn in range(12):
            names = random.Random(f"{draw} {turn}").sample(sorted(train), 10)
            predictor = loaded(*words).fit(drawn({name: train[name] for name in names}, 2, (draw, turn)))
            fitted = predictor._fitted()
            _, low, high = expected_accuracy(
                fitted.held_out, fitted.support, fitted.names.weight if fitted.names else 0
            )
            holds.append(low <= scored(predictor, {name: test[name] for name in names})["accuracy"] <= high)
        figures[kind] = fmean(holds)
    return figures


def heads(task: tuple[Classes, Classes]) -> Figures:
    cases = {"chosen": (), "raw prototypes": ("method=prototypes", "calibrate=false")}
    cases |= {name: (f"method={name}",) for name in ("prototypes", "kernel_ridge", "logistic")}
    figures = {name: scored(loaded(*words).fit(task[0]), task[1]) for name, words in cases.items()}
    return {f"{name}, {key}": value for name, own in figures.items() for key, value in own.items()}


def rejection(task: tuple[Classes, Classes], draw: int) -> Figures:
    support, queries = task
    known = random.Random(draw).sample(sorted(support), len(support) // 2)
    predictor = loaded("reject=0.05").fit({name: support[name] for name in known})
    inputs, labels = flat(queries)
    is_known, is_rejected = np.isin(labels, known), np.array([not each.label for each in predictor.predict(inputs)])
    classifier = predictor._fitted()  # the score that is held against the threshold is not public
    best = classifier.logits(predictor.embed(inputs)).amax(-1).numpy()
    found = {"known lost": is_rejected[is_known].mean(), "unknown caught": is_rejected[~is_known].mean()}
    return found | {"AUROC": auroc(best[is_known], best[~is_known])}


def labelling(draw: int) -> Figures:
    """From 2 examples a class, four rounds of 50 labels out of 3,000 sentences of the training file."""
    support, queries = text_task(draw, shots=2)
    everything = random.Random(0).sample(list(zip(*flat(banking77("train")), strict=True)), 3000)
    figures = {}
    for how in ("random", "chosen"):
        pool, predictor = [pair for pair in everything if pair[0] not in support[pair[1]]], loaded()
        labelled = {name: list(own) for name, own in support.items()}
        for turn in range(4):
            places = random.Random(f"{draw} {turn}").sample(range(len(pool)), 50)
            if how == "chosen":
                places = predictor.fit(labelled).to_label([text for text, _ in pool], 50)
            for text, name in [pool.pop(place) for place in sorted(places, reverse=True)]:
                labelled[name].append(text)
        figures[how] = scored(predictor.fit(labelled), queries)["accuracy"]
    return figures | {"gap": figures["chosen"] - figures["random"]}


def wrong_labels(draw: int) -> Figures:
    """5% of the support is moved to another class at random."""
    (texts, labels), chance = flat(text_task(draw)[0]), random.Random(draw)
    moved, support = set(chance.sample(texts, len(texts) // 20)), dict[str, list[str]]()
    for text, label in zip(texts, labels, strict=True):
        support.setdefault(chance.choice(sorted({*labels} - {label})) if text in moved else label, []).append(text)
    listed = {text for text, _, _ in loaded().fit(support).mislabelled()}
    return {
        "moved ones listed": len(listed & moved) / len(moved),
        "listed ones moved": len(listed & moved) / len(listed),
    }


def several_labels(draw: int) -> Figures:
    """A stand-in: of 10 intents, half of the texts are two sentences joined, and have both their labels."""
    chance = random.Random(draw)
    names = chance.sample(sorted(banking77("train")), 10)

    def texts(classes: Classes, count: int) -> Classes:
        made: Classes = {}
        for number in range(count):
            own = chance.sample(names, 1 + number % 2)
            made.setdefault(";".join(sorted(own)), []).append(" ".join(chance.choice(classes[name]) for name in own))
        return made

    support, (inputs, labels) = texts(banking77("train"), 100), flat(texts(banking77("test"), 400))
    figures = {}
    for name, words in (("with separator", ["separator=;"]), ("each list a class", ["separator=none"])):
        answers = loaded(*words).fit(support).predict(inputs)
        pairs = zip(answers, labels, strict=True)
        figures[f"all labels right, {name}"] = fmean(
            sorted(one.label.split(";")) == own.split(";") for one, own in pairs
        )
    return figures


def verification(draw: int) -> Figures:
    """Calibrated on the support of 10 classes, and tested on 1,000 pairs of the 10 others, half of them the same."""
    (support, queries), chance = image_task(draw), random.Random(draw)
    names = chance.sample(sorted(support), len(support))
    same = [chance.sample(queries[chance.choice(names[10:])], 2) for _ in range(500)]
    apart = [[chance.choice(queries[name]) for name in chance.sample(names[10:], 2)] for _ in range(500)]
    predictor = fewshot.Predictor().fit({name: support[name] for name in names[:10]})
    found = predictor.similarity(*zip(*same, *apart, strict=True)).numpy()
    excess = np.bincount((found * _BINS).astype(int), found - (np.arange(1000) < 500))
    figures = {"AUROC": auroc(*np.split(found, 2)), "equal error rate": equal_error_rate(*np.split(found, 2))}
    return figures | {"ECE": np.abs(excess).sum() / 1000}


def commands(draw: int) -> Figures:
    """The whole of `fit`, with the weights downloaded and no features in the cache, and of `predict` on one text."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "support.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *zip(*flat(text_task(draw)[0]), strict=True)])
        Path(folder, "query.csv").write_text("text\nmy card has not arrived\n")
        for encoder, named in (("default", ()), ("English", (_ENGLISH,))):
            fit = "fit", "support=support.csv", "cache_dir=cache", *named
            for words in (fit, ("predict", "model=model.fewshot", "query=query.csv")):
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                subprocess.run([sys.executable, "-m", "fewshot", *words], cwd=folder, check=True, capture_output=True)
                seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
                figures[f"{words[0]}, {encoder}, seconds of CPU"] = seconds
    return figures


def setfit(draw: int) -> Figures:
    support, queries = text_task(draw)
    predictor = fewshot.Predictor(_ENGLISH, "method=setfit", f"method.rounds={_SETFIT_ROUNDS}", "calibrate=false")
    predictor.fit({name: own[:1] for name, own in list(support.items())[:2]})  # loads the encoder
    started = time.monotonic()
    predictor.fit(support)
    return {"seconds": time.monotonic() - started, "accuracy": scored(predictor, queries)["accuracy"]}


def setfit_package(draw: int) -> Figures:
    import datasets
    import setfit as package

    (texts, labels), (inputs, truth) = map(flat, text_task(draw))
    model, examples = package.SetFitModel.from_pretrained(USUAL_ENCODER), {"text": texts, "label": labels}
    with tempfile.TemporaryDirectory() as folder:
        options = package.TrainingArguments(
            folder, num_iterations=_SETFIT_ROUNDS, save_strategy="no", report_to="none", show_progress_bar=False
        )
        started = time.monotonic()
        package.Trainer(model, options, train_dataset=datasets.Dataset.from_dict(examples)).train()
    return {"seconds": time.monotonic() - started, "accuracy": np.mean(np.array(model.predict(inputs)) == truth)}


PARTS: dict[str, Callable[[int], Figures]] = {
    "text": lambda draw: heads(text_task(draw)),
    "images": lambda draw: heads(image_task(draw)),
    "languages": languages,
    "class-names": class_names,
    "interval": interval,
    "reject-text": lambda draw: rejection(text_task(draw), draw),
    "reject-images": lambda draw: rejection(image_task(draw), draw),
    "to-label": labelling,
    "mislabelled": wrong_labels,
    "several-labels": several_labels,
    "verify": verification,
    "commands": commands,
    "setfit": setfit,
    "setfit-package": setfit_package,
}


def lines(draws: Sequence[Figures]) -> Iterator[str]:
    for key in draws[0]:
        values = np.array([each[key] for each in draws])
        yield f"  {key}: {values.mean():.4f} ± {ci95(values):.4f} ({values.min():.4f} to {values.max():.4f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for part in parser.parse_args().parts:
        print(part, *lines([PARTS[part](draw) for draw in range(_DRAWS)]), sep="\n", flush=True)


if __name__ == "__main__":
    main()
