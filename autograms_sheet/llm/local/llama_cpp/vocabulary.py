"""Carries a Hugging Face tokenizer and chat template over into a GGUF file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

from autograms_sheet.llm.local.original import chat_template, marker_tokens, pre_tokenizer, read_json


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: Mapping[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer(tokenizer, str(folder)))
    writer.add_chat_template(chat_template(folder, str(folder)))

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

    adders = {"bos_token": writer.add_bos_token_id, "eos_token": writer.add_eos_token_id}
    for role, token in marker_tokens(folder).items():
        adders[role](tokens.index(token))
    # A chat template writes the opening token itself, if the model wants one.
    writer.add_add_bos_token(False)
