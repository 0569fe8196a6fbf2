"""The models that compare texts by meaning, and their files in the Hugging Face cache."""

from dataclasses import dataclass
from pathlib import Path

from autograms_sheet.problems import ModelError
from autograms_sheet.util.progress import announce

TOKENIZER, CONFIG = "tokenizer.json", "config.json"


@dataclass(frozen=True, slots=True)
class MeaningModel:
    repository: str
    weights: str
    megabytes: int
    max_tokens: int
    dimensions: int = 384
    is_ranker: bool = False

    @property
    def kind(self) -> str:
        return "ranking model" if self.is_ranker else "meaning model"

    @property
    def name(self) -> str:
        return self.repository

    @property
    def size(self) -> int:
        return self.megabytes * 10**6

    @property
    def is_onnx(self) -> bool:
        return self.weights.endswith(".onnx")

    @property
    def _files(self) -> list[str]:
        return [self.weights, TOKENIZER, *([] if self.is_onnx else [CONFIG])]

    @property
    def folder(self) -> Path:
        from huggingface_hub.constants import HF_HUB_CACHE

        return Path(HF_HUB_CACHE) / f"models--{self.repository.replace('/', '--')}"

    def _stored(self, filename: str) -> Path | None:
        """Importing the library's own look-up would double the time that `validate` takes."""
        try:
            revision = (self.folder / "refs" / "main").read_text(encoding="utf-8").strip()
            path = self.folder / "snapshots" / revision / filename
            return path if path.is_file() else None
        except (OSError, ValueError):
            return None

    def is_downloaded(self) -> bool:
        return all(map(self._stored, self._files))

    def download(self) -> None:
        for filename in self._files:
            self.file(filename)

    async def obtain(self) -> None:
        from autograms_sheet.util import background

        await background.run(self.download)

    def file(self, filename: str) -> Path:
        """Downloads it if need be."""
        if stored := self._stored(filename):
            return stored
        from huggingface_hub import hf_hub_download

        if filename == self.weights:
            announce(
                f"Downloading {self.repository} ({self.megabytes} MB) from huggingface.co, "
                "to compare texts by meaning. This happens once."
            )
        try:
            return Path(hf_hub_download(self.repository, filename))
        except Exception as error:  # The client passes on its HTTP library's errors, which share no base.
            raise ModelError(
                f"Could not download {self.repository}, the model that compares texts by meaning "
                f"({type(error).__name__}). Check the internet connection and the free disk space, then try "
                "again."
            ) from error


ENGLISH = MeaningModel("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 23, 256)
LARGE_ENGLISH = MeaningModel("sentence-transformers/all-mpnet-base-v2", "model.safetensors", 440, 128, 768)
MULTILINGUAL = MeaningModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "model.safetensors", 480, 128
)
ENGLISH_RANKER = MeaningModel(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "model.safetensors", 91, 256, is_ranker=True
)
MULTILINGUAL_RANKER = MeaningModel(
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "model.safetensors", 490, 256, is_ranker=True
)


def for_tables(*, is_english: bool) -> tuple[MeaningModel, ...]:
    """The embedding model, and any ranker. The multilingual one finds no more rows, for all its size."""
    return (ENGLISH, ENGLISH_RANKER) if is_english else (MULTILINGUAL,)


def for_documents(*, is_english: bool) -> tuple[MeaningModel, MeaningModel]:
    return (ENGLISH, ENGLISH_RANKER) if is_english else (MULTILINGUAL, MULTILINGUAL_RANKER)
