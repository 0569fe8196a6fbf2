"""Carries a Hugging Face tokenizer and chat template over into a GGUF file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

from autograms_sheet.problems import ModelError

# How text is split before merging, and llama.cpp's name for that. A near match would garble text silently.
PRE_TOKENIZERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def check_vocabulary(folder: Path, name: str) -> None:
    _pre_tokenizer(read_json(folder / "tokenizer.json"), name)
    _chat_template(folder, name)


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: Mapping[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(tokenizer, str(folder)))
    writer.add_chat_template(_chat_template(folder, str(folder)))

    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])

    for role, add in (("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id)):
        if token := settings.get(role):
            add(tokens.index(token if isinstance(token, str) else token["content"]))
    # A chat template writes the opening token itself, if the model wants one.
    writer.add_add_bos_token(False)


def _pre_tokenizer(tokenizer: Mapping[str, Any], name: str) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    known = PRE_TOKENIZERS.get(tuple(step.get("type") for step in steps))
    is_plain = all(
        step.get("use_regex", True)
        and step.get("individual_digits", True)
        and not step.get("add_prefix_space")
        for step in steps
    )
    if not known or not is_plain or tokenizer.get("normalizer"):
        raise ModelError(
            f"The model {name} cannot be converted: it splits text in an unfamiliar way. "
            "Download a GGUF version of it, and use --model local:FILE.gguf."
        )
    return known


def _chat_template(folder: Path, name: str) -> str:
    file = folder / "chat_template.jinja"
    if file.is_file():
        return file.read_text(encoding="utf-8")
    template = read_json(folder / "tokenizer_config.json").get("chat_template")
    if not isinstance(template, str):
        raise ModelError(
            f"The model {name} was not made for chat: it has no chat template. "
            'Choose a version with "Instruct" or "Chat" in its name.'
        )
    return template
