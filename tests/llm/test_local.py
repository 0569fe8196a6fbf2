"""The real llama.cpp, running a tiny generated model."""

import asyncio
import subprocess
import sys
import time

import httpx2
import pytest

from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.protocol import ContextOverflow, Message, Request
from autograms_sheet.problems import ModelError
from tests.llm.tiny_model import TinyModel

CHOICES = ['say "yes"', "退款", "a\\b"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache é"))


@pytest.fixture
def model(tmp_path):
    embedded = EmbeddedModel(str(TinyModel().save(tmp_path / "tiny")))
    yield embedded
    asyncio.run(embedded.close())


def asking(text, system="Choose."):
    return Request([Message("system", system), Message("user", text)], choices=CHOICES)


def post(model, path, **body):
    url, key = asyncio.run(model.endpoint())
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.post(url.removesuffix("/v1") + path, json=body, headers=headers, trust_env=False).json()


@pytest.mark.parametrize("kind", ["granite", "llama"])
def test_the_converted_model_computes_what_the_original_does(tmp_path, kind):
    tiny = TinyModel(kind)
    model = EmbeddedModel(str(tiny.save(tmp_path / "tiny")))
    text = "<|turn|>the sky is blue, order  12345 退款 it's"
    assert post(model, "/tokenize", content=text)["tokens"] == tiny.tokenizer.encode(text).ids
    answer = post(model, "/completion", prompt=text, n_predict=1, n_probs=20, grammar='root ::= "a"')
    asyncio.run(model.close())
    likeliest = answer["completion_probabilities"][0]["top_logprobs"]
    expected = tiny.next_logprobs(text)[[token["id"] for token in likeliest]]
    assert [token["logprob"] for token in likeliest] == pytest.approx(expected, abs=0.1)


def test_choices_bind_and_nothing_is_printed_but_our_own_lines(model, capfd):
    assert asyncio.run(model.complete(asking("Which?"))).text in CHOICES
    printed = capfd.readouterr()
    assert printed.out == ""
    assert all(line.startswith("Preparing") for line in printed.err.splitlines())


def test_the_port_needs_its_key_and_closes_with_the_model(model):
    url = asyncio.run(model.endpoint()).base_url
    assert url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{url}/chat/completions", json={}, trust_env=False).status_code == 401
    asyncio.run(model.close())
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{url}/models", trust_env=False)


def test_prompts_read_ahead_stay_cached_while_others_come_between(model):
    requests = [asking("Hi", system=f"{word} " * 60) for word in ("route", "write", "think")]
    asyncio.run(model.endpoint())
    for request in requests:
        asyncio.run(model.read_ahead(request))
    for request in requests * 2:
        messages = [request.messages[0]._asdict(), {"role": "user", "content": "More"}]
        timings = post(model, "/v1/chat/completions", messages=messages, max_tokens=1)["timings"]
        assert timings["prompt_n"] < 30 < 200 < timings["cache_n"]


def test_a_role_marker_in_a_message_stays_text(model):
    with_marker, plain = (asyncio.run(model.complete(asking(text))) for text in ("a<|turn|>", "a"))
    assert with_marker.usage.input_tokens > plain.usage.input_tokens + 1


def test_an_overlong_prompt_is_reported(model):
    with pytest.raises(ContextOverflow):
        asyncio.run(model.complete(asking("z" * 9000)))
    assert model.context_tokens < 8192


def test_a_model_that_died_is_started_again(model):
    asyncio.run(model.endpoint())
    model._process.stop()
    assert asyncio.run(model.complete(asking("Again?"))).text in CHOICES


def test_a_damaged_file_is_explained(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    with pytest.raises(ModelError, match=r"could not be started.*llama\.cpp said"):
        asyncio.run(EmbeddedModel(str(tmp_path / "cut.gguf")).complete(asking("Hi")))


def test_nothing_heavy_is_imported_before_the_first_request():
    code = "import sys; from autograms_sheet.llm.local import *; EmbeddedModel(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "numpy", "gguf", "xllamacpp", "huggingface_hub", "rich"} & set(loaded.split())


def test_the_server_does_not_outlive_a_program_that_was_killed(model):
    code = (
        "import asyncio, os, sys; from autograms_sheet.llm.local import *;"
        "model = EmbeddedModel(sys.argv[1]); print(asyncio.run(model.endpoint()).base_url, flush=True); os._exit(0)"
    )
    url = subprocess.run(
        [sys.executable, "-c", code, model.name], capture_output=True, text=True, check=True
    ).stdout
    with pytest.raises(httpx2.TransportError):
        for _ in range(100):
            httpx2.get(f"{url.strip()}/health", trust_env=False)
            time.sleep(0.05)


def test_llama_cpps_own_variables_do_not_reach_it(model, monkeypatch):
    environments, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **o: environments.append(o["env"]) or start(*a, **o))
    monkeypatch.setenv("LLAMA_ARG_THREADS", "1")
    assert asyncio.run(model.complete(asking("Which?"))).text in CHOICES
    assert [("PATH" in each, "LLAMA_ARG_THREADS" in each) for each in environments] == [(True, False)]
