"""Answers a chat completion request with the pieces of a streamed reply, as llama.cpp's server would."""

import codecs
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from llguidance import LLMatcher, LLTokenizer
from tokenizers import Tokenizer, decoders

from autograms_sheet.llm.local.onnx_runtime import generate
from autograms_sheet.llm.local.onnx_runtime.grammar import choice_matcher, schema_matcher
from autograms_sheet.llm.local.onnx_runtime.network import Network
from autograms_sheet.llm.local.onnx_runtime.weights import Weights


class Refused(Exception):
    """The request is at fault."""


class Chat:
    def __init__(self, file: Path, context_tokens: int) -> None:
        weights = Weights(file)
        self._network = Network(weights, context_tokens)
        markers = weights.about["markers"]
        self._tokenizer = Tokenizer.from_str(json.dumps(weights.about["tokenizer"]))
        # No other kind is converted, but a file need not say so.
        self._tokenizer.decoder = decoders.ByteLevel()
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        listed: Any = weights.config.get("eos_token_id")
        ends = [self._tokenizer.token_to_id(markers.get("eos_token", "")), *np.ravel(listed).tolist()]
        self._ends = [token for token in ends if token is not None]
        self._vocabulary = LLTokenizer(self._tokenizer.to_str(), weights.config["vocab_size"], self._ends[0])
        # The template came with the model, and so is not trusted. These are the settings of Transformers.
        templates = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        helpers = {"raise_exception": _refuse, "strftime_now": lambda form: datetime.now().strftime(form)}
        self._template = templates.from_string(weights.about["chat_template"], markers | helpers)

    def answer(self, request: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Refuses at once, or never. Each piece takes a moment at most, so the caller may stop at any."""
        try:
            text = self._template.render(messages=request["messages"], add_generation_prompt=True)
        except TemplateError as error:
            raise Refused(f"The model's chat template failed: {error}") from None
        prompt = self._tokenizer.encode(text, add_special_tokens=False).ids
        if len(prompt) >= self._network.context_tokens:
            raise Refused(f"The request exceeds the context size ({self._network.context_tokens} tokens).")
        return self._pieces(request, prompt, self._grammar(request))

    def _grammar(self, request: Mapping[str, Any]) -> LLMatcher | None:
        if "guided_choice" in request:
            return choice_matcher(self._vocabulary, request["guided_choice"])
        if "response_format" in request:
            return schema_matcher(self._vocabulary, request["response_format"]["json_schema"]["schema"])
        return None

    def _pieces(
        self, request: Mapping[str, Any], prompt: list[int], grammar: LLMatcher | None
    ) -> Iterator[dict[str, Any]]:
        network = self._network
        network.recall(prompt)
        cached = len(network.tokens)
        for _ in generate.read_prompt(network, prompt):
            yield {"choices": []}
        room = network.context_tokens - len(prompt)
        most = min(request.get("max_tokens", room), room)
        temperature = request.get("temperature", generate.TEMPERATURE)
        # A character may be spread over several tokens.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        written, finish_reason = 0, "length"
        for step in generate.write(network, prompt, most, temperature, grammar, np.random.default_rng()):
            written += 1
            if step.token not in self._ends:
                text = decoder.decode(self._bytes(step.token))
                choice: dict[str, Any] = {"delta": {"content": text}}
                if request.get("logprobs"):
                    choice["logprobs"] = {"content": [self._logprobs(step, text, request["top_logprobs"])]}
                yield {"choices": [choice]}
            if step.token in self._ends or (grammar and grammar.is_stopped()):
                finish_reason = "stop"
                break
        usage = {
            "prompt_tokens": len(prompt),
            "completion_tokens": written,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        yield {"choices": [{"delta": {}, "finish_reason": finish_reason}], "usage": usage}

    def _bytes(self, token: int) -> bytes:
        return b"" if self._vocabulary.is_special_token(token) else self._vocabulary.decode_bytes([token])

    def _logprobs(self, step: generate.Step, text: str, count: int) -> dict[str, Any]:
        logprobs = step.logits - np.logaddexp.reduce(step.logits.astype(float))
        rivals = [
            {"token": self._bytes(token).decode("utf-8", "replace"), "logprob": float(logprobs[token])}
            for token in generate.likeliest(step.logits, count).tolist()
        ]
        return {"token": text, "logprob": float(logprobs[step.token]), "top_logprobs": rivals}


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
