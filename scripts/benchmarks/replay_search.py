"""Replays searches on NAS-Bench-Macro (Su et al. 2021), which has the CIFAR-10 accuracy of all its 6,561 networks.

usage: python scripts/benchmarks/replay_search.py nas-bench-macro_cifar10.json [--seeds 100] [--trials 50]
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from fewshot.stats import ci95
from fewshot.sweeps.reinforce import ReinforceSampler

SAMPLERS = {"random": optuna.samplers.RandomSampler, "tpe": optuna.samplers.TPESampler, "reinforce": ReinforceSampler}
_LAYERS, _CHOICES = 8, "012"


def winners_score(table: dict[str, Any], sampler: optuna.samplers.BaseSampler, trials: int) -> float:
    """The search sees one training of each network, and its winner is scored by the other two."""

    def network(trial: Any) -> str:
        return "".join(trial.suggest_categorical(f"layer{place}", list(_CHOICES)) for place in range(_LAYERS))

    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(lambda trial: table[network(trial)]["test_acc"][0], trials)
    return float(np.mean(table[network(study.best_trial)]["test_acc"][1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=50)
    asked = parser.parse_args()
    table, scores = json.loads(asked.table.read_bytes()), {}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for name, sampler in SAMPLERS.items():
        seeds = range(asked.first_seed, asked.first_seed + asked.seeds)
        own = scores[name] = np.array([winners_score(table, sampler(seed=seed), asked.trials) for seed in seeds])
        gap = own - scores["random"]
        print(f"{name}: {own.mean():.3f} ± {ci95(own):.3f} ({gap.mean():+.3f} ± {ci95(gap):.3f})", flush=True)


if __name__ == "__main__":
    main()
