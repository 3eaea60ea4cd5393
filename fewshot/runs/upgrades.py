"""Brings what an earlier release stored up to date, as it is read. The rest of the code sees only today's form.

Format 1 is that of two releases, of which the first lacked some keys of the second.
"""

import json
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fewshot.hashing import fingerprint
from fewshot.metrics import ACCURACY, LIKELIHOOD, OF_FORMAT_1, REWARD
from fewshot.notes import Code
from fewshot.runs.layout import RESULTS, read_stored

Values = dict[str, Any]

_NO_SMOOTHING = {"label_smoothing": 0}
# Options that a class of format 1 may lack, each with the value that behaves as that run did.
_OPTIONS_SINCE_FORMAT_1: dict[str, Values] = {
    "backbones.conv4.Conv4": {"pooling": "flatten", "round_up": False, "dropout": 0, "xavier": False},
    "backbones.conv4.StridedConv4": {"xavier": False},
    "backbones.resnet12.ResNet12": {"dropout": 0, "drop_block": 5, "drop_block_rise": 0}
    | {"last_pool": True, "pooling": "mean"},
    "backbones.timm_model.Timm": {"pretrained": True},
    "methods.finetune.prototypes.Prototypes": {"classifier": "linear", "scale": 10, "mixup": 0, **_NO_SMOOTHING}
    | {"manifold": False, "rotation": False},
    "methods.finetune.transductive.TransductiveFinetune": {"mixup": 0, **_NO_SMOOTHING},
    "methods.frozen.laplacianshot.LaplacianShot": {"rectify": False},
    "methods.memory.mann.MANN": {"addressing": "least_used"},
    "methods.metric.covamnet.CovaMNet": {"unit_length": "descriptors", "dropout": 0, "class_batches": False},
    "methods.metric.deepbdc.DeepBDC": {"pretraining": False, "dropout": 0.8},
    "methods.metric.dn4.DN4": {"class_batches": False},
    "methods.metric.feat.FEAT": {"attention_dropout": 0, "start": "zero"},
    "methods.metric.frn.FRN": {"divide_maps": False, "auxiliary": 0, "pretraining": False},
    "methods.metric.matching.MatchingNet": {"summed_cosines": False},
    "methods.metric.protonet.ProtoNet": {"temperature": 1, "splits": 1, "learned_scale": False, **_NO_SMOOTHING},
    "methods.metric.relation.RelationNet": {"transductive": False, "class_map": "mean", "small_start": False},
    "methods.metric.siamese.Siamese": {"nearest": True},
    "methods.optimization.anil.ANIL": {"head_start": "torch"},
    "methods.optimization.leopard.Leopard": {"start": "generator"},
    "methods.optimization.maml.MAML": {"learned_rates": False, "step_losses": False, "step_losses_fade": 0.15}
    | {"head_start": "torch", "norm_scales": True, "step_norms": False},
    "methods.optimization.meta_lstm.MetaLSTM": {"divided_gradient": False},
    "methods.optimization.metaoptnet.MetaOptNet": _NO_SMOOTHING,
    "methods.optimization.mtl.MTL": {"learned_head": False},
    "methods.optimization.proto_maml.ProtoMAML": {"running_statistics": False},
    "methods.optimization.r2d2.R2D2": {"penalty_per_example": False, "learned_penalty": True, **_NO_SMOOTHING}
    | {"linear_scale": False, "random_shots": False},
    "methods.optimization.reptile.Reptile": {"inner_reduction": "mean", "zero_head": False, "head_start": "torch"},
}
# How format 1 worded its notes. Any other was about the data.
_WORDING: dict[Code, str] = {
    "leaked": r"were trained on ImageNet|classes share their name|test images are made from",
    "untrained": r"^Untrained|^No step of training beat",
    "unfinished": r"^The run is not finished",
    "truncated": r"are cut at \d+ tokens",
    "evened_out": r"are evened out",
    "pretrained": r"^Pretrained weights",
    "first_stage": r"^The backbone (started from|was pretrained in)",
    "cross_domain": r"^Cross-domain",
    "transfer": r"^Transfer from|^With no source=",
    "not_adapted": r"nothing has adapted",
    "other_data": r"^The data differs",
    "changed_code": r"has changed since the run was trained",
    "undeclared": r"does not declare",
    "objects": r"is not stored\. The command line",
}


def upgraded_settings(settings: Values, version: int) -> Values:
    """Of a run or a classifier. What is damaged is left for the reader to name."""
    if version > 1 or not all(isinstance(settings.get(group), dict) for group in ("method", "backbone")):
        return settings
    method, backbone = (
        _OPTIONS_SINCE_FORMAT_1.get(str(own.get("_target_")).removeprefix("fewshot."), {}) | own
        for own in (settings["method"], settings["backbone"])
    )
    if str(backbone.get("_target_")).endswith(".DINOv2"):  # the first release left the registers out
        backbone.setdefault("registers", 0 if "with-registers" in str(backbone.get("name")) else None)
    if isinstance(data := settings.get("dataset"), dict) and re.search(
        r"\.data\.(text|datasets\.bandits)", str(data.get("_target_"))
    ):
        settings = settings | {"dataset": {key: value for key, value in data.items() if key != "max_images"}}
    return settings | {"method": method, "backbone": {"weights": None} | backbone}


def upgraded_classifier(content: Values) -> Values:
    """One of format 1 goes on answering as it did: with its texts cut, without names, and on queries as they come."""
    if content["format"] > 1:
        return content
    of_text = {"are_files": False, "reads_passages": False} if "max_tokens" in content["reader"] else {}
    return {"corrections": {}, "names": None, "support_is_blank": False, **content} | {
        "settings": upgraded_settings(content["settings"], 1),
        "reader": content["reader"] | of_text,
        "options": content["options"] | ({"class_names": "false", "balanced": "true"} if content["examples"] else {}),
    }


def upgraded_config(config: Values, folder: Path) -> Values:
    if config["format"] > 1:
        return config
    results: Values = {}
    with suppress(OSError, ValueError, RecursionError, TypeError):
        results = dict(json.loads(read_stored(folder / RESULTS)))
    config, weights = upgraded_settings(config, 1), f"the run of the weights {config.get('checkpoint_fingerprint')}"
    started_from = config["backbone"].get("init_from") if isinstance(config.get("backbone"), dict) else None
    parent = results["parent"] if isinstance(results.get("parent"), dict) else {}
    is_of_other_data = config.get("verb") == "eval" and {"cross_domain", "other_data"} & {*_codes_of(results)}
    code = config["code"] if isinstance(config.get("code"), dict) else {}
    code = {key: digest for key, digest in code.items() if not key.startswith("eval.")}
    lineage = {
        "data": weights if is_of_other_data else config.get("data_fingerprint"),
        "seeds": [config.get("seed"), *(parent["seeds"] if isinstance(parent.get("seeds"), list) else ())],
        "parent": parent.get("name") or started_from or (weights if config.get("pretrain") else ""),
        "own_code": fingerprint(code) if code else "",
    }
    return config | {"lineage": lineage}


def upgraded_results(results: Values) -> Values:
    if results["format"] > 1:
        return results
    codes = _codes_of(results)
    recipe: Values = {"budget": None, "kind": "own", "source": None, "changed": []}
    results = _protocol_of(results) | {"recipe": recipe, "note_codes": codes, "flags": sorted(set(codes))} | results
    with suppress(LookupError, TypeError, AttributeError):
        results |= _with_metrics(results)
    return results


def _with_metrics(results: Values) -> Values:
    """Every figure was called an accuracy. A row that was none named its metric."""
    key = ACCURACY.key
    chosen_by = {"bandits": REWARD, "optimisation": LIKELIHOOD}.get(results["protocol"], ACCURACY).name
    found: Values = {
        name: [
            {"metric": chosen_by if name == "validations" else key, "value": row[key]} | row for row in results[name]
        ]
        for name in results.keys() & {"results", "appearances", "validations", "adaptation"}
    }
    selection = results["selection"] | {"metric": chosen_by, "val_value": results["selection"][f"val_{key}"]}
    return found | {"selection": selection, "metrics": [asdict(metric) for metric in OF_FORMAT_1]}


def _codes_of(results: Values) -> list[str]:
    notes = results["notes"] if isinstance(results.get("notes"), list) else []
    return [next((code for code, words in _WORDING.items() if re.search(words, str(note))), "data") for note in notes]


def _protocol_of(results: Values) -> Values:
    """The first release named none. It had these four, and one benchmark of fixed tasks."""
    if "protocol" in results or not isinstance(results.get("results"), list):
        return {}
    rows = [row for row in results["results"] if isinstance(row, dict)]
    tasks = {str(row["task"]): row.get("shot") for row in rows if row.get("task")}
    if any(tasks.values()):
        return {"protocol": "fixed_tasks", "task_benchmark": "leopard"}
    if tasks.keys() & {"source", "target"}:
        return {"protocol": "domain_adaptation", "selects_on": "source"}
    return {"protocol": "episodic" if all(row.get("shot") for row in rows) else "zero_shot"}
