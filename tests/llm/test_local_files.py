import asyncio
import json
import shutil
import time
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from autograms_sheet.llm.local import EmbeddedModel, hub, original, runtimes
from autograms_sheet.llm.local.files import ModelFile
from autograms_sheet.llm.local.runtimes import LLAMA_CPP, ONNX_RUNTIME, usable_runtimes
from autograms_sheet.llm.protocol import Request
from autograms_sheet.problems import ModelError
from tests.llm.stand_in import Answer, StandInHub
from tests.llm.tiny_model import TinyModel

NAME = StandInHub.NAME


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    with StandInHub(TinyModel().files()) as stand_in:
        monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "ENDPOINT", stand_in.address)
        template = stand_in.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub, "RETRY_SECONDS", (0,))
        yield stand_in


@pytest.fixture
def converted(tmp_path):
    convert = import_module(f"{runtimes.fastest_runtime().package}.convert").convert
    convert(TinyModel().save(tmp_path / "original"), tmp_path / "right", lambda amount: None)
    return (tmp_path / "right").read_bytes()


def obtain(name=NAME):
    return asyncio.run(ModelFile(str(name)).obtain())


def kept(tmp_path):
    return [
        path.name for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.suffix != ".lock"
    ]


def test_a_download_is_announced_tidied_up_and_never_repeated(site, tmp_path, converted, capsys):
    file = obtain()
    printed = capsys.readouterr()
    assert f"{NAME} from Hugging Face (1 MB) into {file.parent}" in printed.err
    assert "Downloading: 100%" in printed.err
    assert (printed.out, file.read_bytes(), kept(tmp_path)) == ("", converted, [file.name])
    site.paths.clear()
    assert (obtain(), site.paths) == (file, [])


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_cancelled_download_carries_on_next_time(site, tmp_path, converted, honours_ranges):
    site.spoil = lambda answer: replace(answer, body=answer.body[:100_000], then_stall=True)

    async def cancel_midway():
        task = asyncio.create_task(ModelFile(NAME).obtain())
        while not task.done() and not any(
            f.stat().st_size > 90_000 for f in tmp_path.rglob("*tensors.partial")
        ):
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_midway())
    site.spoil, site.honours_ranges = (lambda answer: answer), honours_ranges
    assert obtain().read_bytes() == converted
    assert site.weights_asked_from[1] > 90_000


def test_a_connection_that_keeps_dropping_still_gets_there(site, converted):
    site.spoil = lambda answer: replace(answer, body=answer.body[:100_000])
    assert obtain().read_bytes() == converted
    assert site.weights_asked_from == [0, 100_000, 200_000]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(lambda a: replace(a, body=a.body[::-1]), "damaged"), (lambda a: Answer(b"", 503), "status 503")],
)
def test_a_failed_download_is_explained_and_the_next_one_works(site, converted, spoil, words):
    site.spoil = spoil
    with pytest.raises(ModelError, match=words):
        obtain()
    site.spoil = lambda answer: answer
    assert obtain().read_bytes() == converted


def test_an_interrupted_conversion_leaves_no_model_and_needs_no_second_download(site, converted, monkeypatch):
    def disk_fills(*arguments):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(original, "in_floats", disk_fills)
        with pytest.raises(ModelError, match="No space left"):
            obtain()
    assert not ModelFile(NAME).is_downloaded()
    assert (obtain().read_bytes(), site.weights_asked_from) == (converted, [0])


def test_two_at_once_download_once(site):
    async def both():
        return await asyncio.gather(ModelFile(NAME).obtain(), ModelFile(NAME).obtain())

    first, second = asyncio.run(both())
    assert (first, site.weights_asked_from) == (second, [0])


def test_the_users_own_copy_is_used_and_left_alone(site, tmp_path, converted):
    repository = tmp_path / "hub" / "models--tests--tiny"
    folder = TinyModel().save(repository / "snapshots" / site.REVISION)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(site.REVISION, encoding="ascii")
    assert (obtain().read_bytes(), site.paths) == (converted, [])
    assert {file.name for file in folder.iterdir()} == set(site.files)


def test_a_repository_of_gguf_files_gives_its_usual_size(site):
    site.files = {"tiny-f16.gguf": b"GGUF large", "tiny-Q4_K_M.gguf": b"GGUF usual"}
    assert (obtain().read_bytes(), runtimes.runtime_of(obtain())) == (b"GGUF usual", LLAMA_CPP)


def test_too_little_space_is_reported_before_the_download(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(ModelError, match=r"free space.*AUTOGRAMS_SHEET_CACHE"):
        obtain()
    assert site.weights_asked_from == []


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        ("config.json", {"model_type": "qwen2"}, 'a "qwen2" model'),
        ("config.json", {"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Metaspace"}}, "splits text"),
        ("tokenizer_config.json", {"chat_template": None}, "not made for chat"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_the_download(site, file, change, words):
    site.files[file] = json.dumps(json.loads(site.files[file]) | change).encode()
    with pytest.raises(ModelError, match=words):
        obtain()
    assert site.weights_asked_from == []


def test_wrong_names_and_files_are_explained(tmp_path):
    cut = TinyModel().save(tmp_path / "cut")
    (cut / "model.safetensors").write_bytes((cut / "model.safetensors").read_bytes()[:-10])
    for name, words in [
        ("tests/tinny", "Check the spelling"),
        ("models/missing.gguf", "no file or folder"),
        (cut / "config.json", "not a GGUF file"),
        (cut, "model.safetensors is incomplete"),
        (tmp_path, "no .safetensors files"),
    ]:
        with pytest.raises(ModelError, match=words):
            obtain(name)


def test_being_offline_the_first_time_is_explained(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="has to be downloaded once"):
        obtain()


def test_reading_ahead_starts_no_download(site):
    asyncio.run(EmbeddedModel(NAME).read_ahead(Request([])))
    assert site.paths == []


def test_a_cancelled_conversion_stops_at_the_next_step(tmp_path, monkeypatch):
    steps, compress = [], original.in_floats

    def slowly(*arguments):
        steps.append(1)
        time.sleep(0.2)
        return compress(*arguments)

    async def cancel_midway():
        task = asyncio.create_task(ModelFile(str(TinyModel().save(tmp_path / "tiny"))).obtain())
        while not steps and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    monkeypatch.setattr(original, "in_floats", slowly)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_midway())
    assert len(steps) < len(TinyModel().weights)
    assert kept(tmp_path) == []


def test_a_missing_runtime_is_explained_before_anything_is_downloaded(site, tmp_path, monkeypatch):
    for library in ("xllamacpp", "onnxruntime"):
        (tmp_path / f"{library}.py").write_text(
            f'raise ImportError("DLL load failed while importing {library}: Das Modul wurde nicht gefunden.")',
            encoding="ascii",
        )
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "ready.gguf").write_bytes(b"GGUF")
    for name in (NAME, str(tmp_path / "ready.gguf")):
        with pytest.raises(ModelError, match=r"Visual C\+\+ runtime"):
            asyncio.run(EmbeddedModel(name).endpoint())
    assert site.paths == []


def test_an_old_mac_is_told_what_it_needs(monkeypatch):
    monkeypatch.setattr(runtimes, "is_installed", lambda module: False)
    monkeypatch.setattr(runtimes.sys, "platform", "darwin")
    with pytest.raises(ModelError, match="macOS 13"):
        LLAMA_CPP.check_can_run()


@pytest.mark.parametrize(
    ("system", "has_onnx", "devices", "chosen"),
    [
        ("linux", True, ["CPU"], ONNX_RUNTIME),
        ("win32", True, ["CPU", "BLAS"], ONNX_RUNTIME),
        ("win32", True, ["Vulkan0", "CPU"], LLAMA_CPP),
        ("linux", True, ["CUDA0", "CPU"], LLAMA_CPP),
        ("linux", False, ["CPU"], LLAMA_CPP),
        ("darwin", True, ["CPU"], LLAMA_CPP),
    ],
)
def test_the_runtime_suits_the_computer(tmp_path, monkeypatch, system, has_onnx, devices, chosen):
    listed = [{"name": name} for name in devices]
    (tmp_path / "xllamacpp.py").write_text(f"def get_device_info(): return {listed}", encoding="ascii")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(runtimes, "is_installed", lambda module: has_onnx)
    monkeypatch.setattr(runtimes, "sys", SimpleNamespace(platform=system))
    assert runtimes.fastest_runtime() == chosen


@pytest.mark.parametrize("runtime", usable_runtimes(), ids=lambda runtime: runtime.name)
def test_a_file_prepared_for_either_runtime_saves_the_download(site, runtime):
    file = asyncio.run(ModelFile(NAME, runtime).obtain())
    site.paths.clear()
    assert (file.suffix, obtain(), site.paths) == (runtime.suffix, file, [])
