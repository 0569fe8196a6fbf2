"""Fetches a model's files from Hugging Face.

huggingface_hub throws a partial file away when the program stops, so the transfer itself is done here.
"""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograms_sheet.problems import ModelError
from autograms_sheet.util import background
from autograms_sheet.util.progress import Advance

SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
OPTIONAL_SETTINGS = ("chat_template.jinja",)
PREFERRED_GGUF = ("q4_k_m", "q4_0", "q8_0")
RETRY_SECONDS = (1.0, 2.0, 4.0, 8.0)
LISTING_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class RemoteFile:
    name: str
    url: str
    size: int
    sha256: str | None

    def partial_in(self, folder: Path) -> Path:
        return folder / f"{self.name}.partial"

    def bytes_in(self, folder: Path) -> int:
        paths = (folder / self.name, self.partial_in(folder))
        return next((path.stat().st_size for path in paths if path.is_file()), 0)


@dataclass(frozen=True, slots=True)
class Listing:
    """With no `settings`, the weights are one ready GGUF file."""

    revision: str
    settings: Sequence[RemoteFile]
    weights: Sequence[RemoteFile]


def already_downloaded(name: str) -> Path | None:
    """The model's folder in the user's own Hugging Face cache, if all of it is there."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_text(encoding="utf-8"))["weight_map"].values())
    return folder if all((folder / file).is_file() for file in (*SETTINGS, *weights)) else None


async def list_files(name: str) -> Listing:
    import httpx2
    from huggingface_hub import errors

    try:
        return await background.run(_list_files, name)
    except errors.GatedRepoError:
        raise ModelError(
            f"The model {name} is restricted. Accept its terms on huggingface.co, and set HF_TOKEN."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise ModelError(
            f'There is no folder "{name}", and no such model on Hugging Face. Check the spelling.'
        ) from None
    except (httpx2.HTTPError, OSError) as error:
        raise ModelError(
            f"The model {name} has to be downloaded once, but Hugging Face is out of reach ({_why(error)}). "
            "Check the internet connection, or use a file that you have with --model local:FILE.gguf."
        ) from None


def _list_files(name: str) -> Listing:
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

    info = HfApi().model_info(name, timeout=LISTING_SECONDS)
    revision = info.sha or "main"
    files = [file.rfilename for file in info.siblings or () if Path(file.rfilename).name == file.rfilename]

    def describe(file: str) -> RemoteFile:
        url = hf_hub_url(name, file, revision=revision)
        metadata = get_hf_file_metadata(url, timeout=LISTING_SECONDS)
        # A large file's tag is its checksum.
        checksum = metadata.etag if len(metadata.etag or "") == 64 else None
        return RemoteFile(file, url, metadata.size or 0, checksum)

    weights = [file for file in files if file.startswith("model") and file.endswith(".safetensors")]
    ready = [file for file in files if file.endswith(".gguf") and "-of-" not in file and "mmproj" not in file]
    if ready:
        preferred = [file for kind in PREFERRED_GGUF for file in ready if kind in file.lower()]
        return Listing(revision, [], [describe((preferred or ready)[0])])
    if weights and set(SETTINGS) <= set(files):
        settings = [describe(file) for file in files if file in SETTINGS + OPTIONAL_SETTINGS]
        return Listing(revision, settings, [describe(file) for file in weights])
    raise ModelError(
        f"{name} on Hugging Face has neither a single GGUF file nor safetensors with a tokenizer. "
        "Choose a GGUF version of the model."
    )


async def download(files: Sequence[RemoteFile], folder: Path, advance: Advance) -> None:
    for file in files:
        if not (folder / file.name).is_file():
            await _download(file, file.partial_in(folder), advance)
            file.partial_in(folder).replace(folder / file.name)


async def _download(file: RemoteFile, partial: Path, advance: Advance) -> None:
    import httpx2

    partial.touch()
    failures = 0
    while (size := partial.stat().st_size) < file.size:
        why = "it ended early"
        try:
            await _fetch_rest(file, partial, advance)
        except httpx2.HTTPError as error:
            why = _why(error)
        if partial.stat().st_size > size:
            failures = 0
            continue
        if failures == len(RETRY_SECONDS):
            raise ModelError(
                f"The download of {file.name} stopped ({why}). Check the internet connection and try again: "
                "it will carry on from where it stopped."
            )
        await asyncio.sleep(RETRY_SECONDS[failures])
        failures += 1
    if size != file.size or (file.sha256 and await background.run(_sha256, partial) != file.sha256):
        partial.unlink()
        raise ModelError(f"{file.name} was damaged on its way here. Run the command again to download it.")


async def _fetch_rest(file: RemoteFile, partial: Path, advance: Advance) -> None:
    from huggingface_hub import constants, get_async_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    start = partial.stat().st_size
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    timeout = max(constants.HF_HUB_DOWNLOAD_TIMEOUT, LISTING_SECONDS)
    async with (
        get_async_session() as client,
        client.stream("GET", file.url, headers=headers, timeout=timeout) as response,
    ):
        response.raise_for_status()
        is_resumed = response.status_code == 206
        if not is_resumed:
            advance(-start)
        with partial.open("ab" if is_resumed else "wb") as stream:
            async for chunk in response.aiter_bytes():
                stream.write(chunk)
                advance(len(chunk))


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _why(error: Exception) -> str:
    """The error's own text may hold a signed address."""
    response = getattr(error, "response", None)
    if response is not None:
        return f"status {response.status_code}"
    return str(error).partition("\n")[0] or type(error).__name__
