"""Reads what a text model's files say of its network, its tokenizer and its pooling."""

import json
from typing import Any

from fewshot import weights
from fewshot.backbones.tokenizer import as_json
from fewshot.data.text.encoder import EncoderRecord, Pooling
from fewshot.errors import UsageError

_POOLINGS: dict[str, Pooling] = {
    **{"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean", "max": "max", "max_tokens": "max"},
    **{"lasttoken": "last", "weightedmean": "weighted_mean", "weightedmean_tokens": "weighted_mean"},
    "mean_sqrt_len_tokens": "root_length_mean",
}
_SETTINGS = "sentence_bert_config.json", "config_sentence_transformers.json"  # of a sentence-transformers model
_NO_LIMIT = 10**6  # a tokenizer without one gives 1e30


def published_encoder(name: str, pooling: Pooling | None) -> EncoderRecord:
    from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, AutoTokenizer

    config = AutoConfig.from_pretrained(**weights.address(name), trust_remote_code=False)
    if type(config) not in MODEL_FOR_MASKED_LM_MAPPING or getattr(config, "is_encoder_decoder", False):
        raise UsageError(f"backbone.name={name} is a model of the type {config.model_type}, not a BERT-like encoder.")
    tokenizer: Any = AutoTokenizer.from_pretrained(**weights.address(name), trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # the library makes up an empty one
        raise UsageError(f"backbone.name={name} has no tokenizer. Its files must include tokenizer.json or vocab.txt.")
    own_pooling, unit_length, pools_prompt = (pooling, False, True) if pooling else _own_pooling(name)
    stated, of_prompts = (_optional_json(name, file) for file in _SETTINGS)
    of_tokenizer = int(tokenizer.model_max_length) if tokenizer.model_max_length < _NO_LIMIT else None
    values = json.loads(config.to_json_string(use_diff=False))
    return EncoderRecord(
        config=json.dumps({key: value for key, value in values.items() if not key.startswith("_")}),
        tokenizer=as_json(tokenizer),
        mask_token=tokenizer.mask_token or tokenizer.unk_token,
        pooling=own_pooling,
        unit_length=unit_length,
        most_tokens=stated.get("max_seq_length") or of_tokenizer,
        lower_case=bool(stated.get("do_lower_case")),
        prompt=(of_prompts.get("prompts") or {}).get(of_prompts.get("default_prompt_name")) or "",
        pools_prompt=pools_prompt,
    )


def _optional_json(name: str, filename: str) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if (path := weights.optional_file(name, filename)) else {}


def _own_pooling(name: str) -> tuple[Pooling, bool, bool]:
    """That of a sentence-transformers model, whether it scales to unit length, and whether the prompt counts."""
    if (listed := weights.optional_file(name, "modules.json")) is None:
        return "cls", False, True
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in json.loads(listed.read_bytes())}
    options = json.loads(weights.weights_file(name, f"{folders['Pooling']}/config.json").read_bytes())
    flags = [key.removeprefix("pooling_mode_") for key, on in options.items() if key.startswith("pooling_mode_") and on]
    mode = str(options.get("pooling_mode") or " and ".join(flags))
    if unknown := [*sorted(folders.keys() - {"Transformer", "Pooling", "Normalize"}), *{mode} - _POOLINGS.keys()]:
        raise UsageError(
            f"backbone.name={name} makes its sentence vectors with {unknown[0]}, which is not supported. "
            "Choose backbone.pooling=mean or cls."
        )
    return _POOLINGS[mode], "Normalize" in folders, bool(options.get("include_prompt", True))
