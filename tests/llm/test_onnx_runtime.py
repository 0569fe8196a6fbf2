"""Our own arithmetic, cache and sampling on onnxruntime, with a tiny generated model."""

from collections import Counter

import numpy as np
import pytest

from tests.llm.tiny_model import TinyModel

pytest.importorskip("onnxruntime")
pytest.importorskip("llguidance")

from autograms_sheet.llm.local.onnx_runtime import generate, network
from autograms_sheet.llm.local.onnx_runtime.chat import Chat, Refused
from autograms_sheet.llm.local.onnx_runtime.convert import convert
from autograms_sheet.llm.local.onnx_runtime.network import Network
from autograms_sheet.llm.local.onnx_runtime.weights import Weights

TEXT = "<|turn|>the sky is blue, order  12345 退款 it's"
HELLO = [{"role": "user", "content": "the sky is blue"}]


def prepared(tiny, folder):
    convert(tiny.save(folder / "tiny"), folder / "tiny.safetensors", lambda amount: None)
    return folder / "tiny.safetensors"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return prepared(TinyModel(), tmp_path_factory.mktemp("model"))


def logprobs(logits):
    return logits - np.logaddexp.reduce(logits)


def said(pieces):
    return "".join(each["delta"].get("content", "") for piece in pieces for each in piece["choices"])


def counting_steps(reader, monkeypatch):
    steps, read = [], reader.read
    monkeypatch.setattr(reader, "read", lambda *given: steps.append(given) or read(*given))
    return steps


@pytest.mark.parametrize("kind", ["granite", "llama"])
@pytest.mark.parametrize("batch", [1, 3, 100])
def test_the_converted_model_computes_what_the_original_does(tmp_path, kind, batch):
    tiny = TinyModel(kind)
    reader, tokens = Network(Weights(prepared(tiny, tmp_path)), 64), tiny.tokenizer.encode(TEXT).ids
    for start in range(0, len(tokens), batch):
        [logits] = reader.read(tokens[start : start + batch])
    assert logprobs(logits) == pytest.approx(tiny.next_logprobs(TEXT), abs=0.2)


def test_a_head_of_its_own_and_biases_are_used(tmp_path):
    tiny = TinyModel("llama")
    tokens, files = tiny.tokenizer.encode(TEXT).ids, tiny.files

    def logits(name, **added):
        tiny.files = lambda: files(added)
        return Network(Weights(prepared(tiny, tmp_path / name)), 64).read(tokens)[0]

    plain = logits("plain")
    assert logits("head", **{"lm_head.weight": -tiny.weights["embed_tokens"]}) == pytest.approx(
        -plain, abs=0.1
    )
    # Beside so large a bias, the rest of the last layer counts for nothing.
    row = tiny.weights["embed_tokens"][7]
    assert logits("bias", **{"model.layers.0.mlp.down_proj.bias": row * 1e4}).argmax() == 7 != plain.argmax()


@pytest.mark.parametrize("room", [1 << 30, 40_000, 0])
def test_whatever_came_before_a_prompt_gives_what_it_gives_when_new(file, monkeypatch, room):
    monkeypatch.setattr(network, "MOST_PARKED_BYTES", room)
    chance, used, fresh = np.random.default_rng(0), Network(Weights(file), 256), Network(Weights(file), 256)
    prompts = [[5]]
    for _ in range(60):
        earlier = prompts[chance.integers(len(prompts))]
        start = earlier[: chance.integers(len(earlier) + 9)][:100]
        prompt = start + chance.integers(2, 200, chance.integers(0, 40)).tolist() or [9]
        prompts.append(prompt)
        used.recall(prompt)
        fresh.tokens = []
        assert used.read(prompt[len(used.tokens) :]) == pytest.approx(fresh.read(prompt), abs=0.05)
        assert sum(each.cache.nbytes for each in used._parked) <= room


@pytest.mark.parametrize("temperature", [0, 0.8])
def test_guessing_changes_only_the_number_of_steps(file, monkeypatch, temperature):
    reader = Network(Weights(file), 256)
    steps = counting_steps(reader, monkeypatch)

    def written(guess):
        monkeypatch.setattr(generate, "repetition", guess)
        reader.tokens = []
        steps.clear()
        drawn = generate.write(reader, [5, 6], 30, temperature, None, np.random.default_rng(1))
        return [step.token for step in drawn], len(steps)

    plain, count = written(lambda tokens: [])
    assert len(plain) == count == 30
    assert written(lambda tokens: [*plain[len(tokens) - 2 :][:2], 0, 3]) == (plain, 10)
    assert written(lambda tokens: [0, 0]) == (plain, 30)


@pytest.mark.parametrize(
    ("tokens", "guess"),
    [
        ([1], []),
        ([1, 2, 3], []),
        ([1, 2, 3, 1], [2]),
        ([1, 2, 7, 8, 9, 2, 5, 1, 2], [7, 8]),
        ([1, 2, 1, 3, 1], [3]),
        ([4, 4, 4], [4]),
    ],
)
def test_a_guess_is_what_followed_the_longest_match(tokens, guess):
    assert generate.repetition(tokens) == guess


def test_tokens_are_drawn_as_llama_cpp_draws_them():
    logits = np.log(np.array([0.6, 0.3, 0.06, 0.035, *[0.0001] * 50], np.float32))
    chance = np.random.default_rng(0)
    drawn = Counter(generate.sample(logits, 0.5, chance) for _ in range(4000))
    assert set(drawn) == {0, 1, 2}
    assert drawn[0] / drawn[1] == pytest.approx(4, rel=0.15)


def test_a_schemas_keys_are_read_at_once(file, monkeypatch):
    chat = Chat(file, 256)
    steps = counting_steps(chat._network, monkeypatch)
    fields = {"a_rather_long_name": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    reply = said(chat.answer({"messages": HELLO, "response_format": {"json_schema": {"schema": schema}}}))
    assert reply in ('{"a_rather_long_name": true}', '{"a_rather_long_name": false}')
    assert len(steps) < 6


@pytest.mark.parametrize(
    ("other", "start"),
    [
        ({"type": "string", "pattern": r"^(?!\.)\w+\b$"}, '{"format": "a", "other": "'),
        ({"type": "number", "maximum": 1.7976931348623157e308}, '{"format": "a", "other": '),
        ({"enum": []}, "{"),
    ],
)
def test_what_can_be_kept_of_a_schema_is_kept(file, other, start):
    schema = {"type": "object", "properties": {"format": {"const": "a"}, "other": other}}
    wanted = {"json_schema": {"schema": schema | {"required": ["format", "other"]}}}
    pieces = Chat(file, 256).answer({"messages": HELLO, "max_tokens": 30, "response_format": wanted})
    assert said(pieces).startswith(start)


def test_a_reply_stops_where_the_context_is_full(file):
    *_, last = Chat(file, 64).answer({"messages": HELLO, "max_tokens": 500, "guided_choice": ["z" * 200]})
    assert last["choices"][0]["finish_reason"] == "length"
    assert last["usage"]["prompt_tokens"] + last["usage"]["completion_tokens"] == 64


def test_a_models_template_cannot_reach_python(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.llm.tiny_model.TEMPLATE", "{{ strftime_now.__globals__['json'].dumps(1) }}")
    with pytest.raises(Refused, match="unsafe"):
        Chat(prepared(TinyModel(), tmp_path), 64).answer({"messages": HELLO})
