"""Reads what a text model's files say of its network, its tokenizer and its pooling."""

import json
from typing import Any

from fewshot import weights
from fewshot.backbones.tokenizer import as_json
from fewshot.data.text.encoder import EncoderRecord, Pooling
from fewshot.errors import UsageError

_POOLINGS: dict[str, Pooling] = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean"}
_NO_LIMIT = 10**6  # a tokenizer without one gives 1e30


def published_encoder(name: str, pooling: Pooling | None) -> EncoderRecord:
    from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, AutoTokenizer

    config = AutoConfig.from_pretrained(**weights.address(name), trust_remote_code=False)
    if type(config) not in MODEL_FOR_MASKED_LM_MAPPING or getattr(config, "is_encoder_decoder", False):
        raise UsageError(f"backbone.name={name} is a model of the type {config.model_type}, not a BERT-like encoder.")
    tokenizer: Any = AutoTokenizer.from_pretrained(**weights.address(name), trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # the library makes up an empty one
        raise UsageError(f"backbone.name={name} has no tokenizer. Its files must include tokenizer.json or vocab.txt.")
    own_pooling, unit_length = (pooling, False) if pooling else _own_pooling(name)
    values = json.loads(config.to_json_string(use_diff=False))
    return EncoderRecord(
        config=json.dumps({key: value for key, value in values.items() if not key.startswith("_")}),
        tokenizer=as_json(tokenizer),
        mask_token=tokenizer.mask_token or tokenizer.unk_token,
        pooling=own_pooling,
        unit_length=unit_length,
        most_tokens=_most_tokens(name, tokenizer.model_max_length),
    )


def _most_tokens(name: str, of_tokenizer: int) -> int | None:
    """A sentence-transformers model states a limit of its own, below that of its positions."""
    path = weights.optional_file(name, "sentence_bert_config.json")
    if path and (stated := json.loads(path.read_bytes()).get("max_seq_length")):
        return int(stated)
    return int(of_tokenizer) if of_tokenizer < _NO_LIMIT else None


def _own_pooling(name: str) -> tuple[Pooling, bool]:
    """That of a sentence-transformers model, and whether it scales to unit length. Others have the first token."""
    if (listed := weights.optional_file(name, "modules.json")) is None:
        return "cls", False
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in json.loads(listed.read_bytes())}
    options = json.loads(weights.weights_file(name, f"{folders['Pooling']}/config.json").read_bytes())
    flags = [key.removeprefix("pooling_mode_") for key, on in options.items() if key.startswith("pooling_mode_") and on]
    mode = str(options.get("pooling_mode") or " and ".join(flags))
    if unknown := [*sorted(folders.keys() - {"Transformer", "Pooling", "Normalize"}), *{mode} - _POOLINGS.keys()]:
        raise UsageError(
            f"backbone.name={name} makes its sentence vectors with {unknown[0]}, which is not supported. "
            "Choose backbone.pooling=mean or cls."
        )
    return _POOLINGS[mode], "Normalize" in folders
