"""Made-up sentences in each of the text formats."""

import csv
import json
import random
from pathlib import Path

from check_gpu.stand_ins import TOPICS, sentences_on

A, B, C = TOPICS[:3]
MEAN = "backbone.pooling=mean"
WORDS = [first + second + third for first in "bcdfg" for second in "aeiu" for third in ("rk", "lt", "mp")]


def on(topic):
    return f"{topic} {topic} {topic}"


def save_table(path, rows, head=("text", "label"), **dialect):
    with Path(path).open("w", encoding=dialect.pop("encoding", "utf-8"), newline="") as file:
        csv.writer(file, **dialect).writerows([head, *rows])
    return path


def labelled(topics, count, seed=0):
    return [(text, topic) for topic in topics for text in sentences_on(topic, count, seed)]


def save_task(folder, topics, draws=3):
    folder.mkdir(parents=True)
    files = {"eval": labelled(topics, 9, "test")[1:]}
    files |= {f"train_{draw}_{k}": labelled(topics, k, draw) for draw in range(draws) for k in (4, 8)}
    for name, rows in files.items():
        entries = [{"sentence1": text, "label": label} for text, label in rows]
        (folder / f"{folder.name}_{name}.json").write_text(json.dumps(entries))


def save_corpus(path):
    """Words recur within a sentence, in capitals and with a suffix, and often beside one another."""
    chance, lines = random.Random(0), []
    for _ in range(900):
        words = chance.sample(WORDS, 3)
        forms = [words[0].upper(), words[1] + "s" * (chance.random() < 0.2)]
        lines.append(" ".join([words[0].title(), *chance.sample([*words, *forms], 5), "."]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(" ".join(lines[start : start + 3]) for start in range(0, len(lines), 3)))
