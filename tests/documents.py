"""Documents beside a sheet, and stand-ins for the two models that search them."""

import re

import pytest

from autograms_sheet.embeddings.embedder import Embedder, Ranker
from tests.tasks.classify_parts import SMALL_WORDS, WordEmbedder

POLICY = """# Pets

You may keep one cat. Dogs need written permission.

# Rent

Rent is due on the first day of each month. Pay at www.rent.example or ring 0117 496 0123.
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "policy.md").write_text(POLICY, encoding="utf-8")
    return tmp_path


@pytest.fixture
def word_models(monkeypatch):
    """A text answers a question if they share two words. Gives the texts that have been embedded."""
    embedder, embed = WordEmbedder(), WordEmbedder.embed

    async def rank(self, question, texts):
        words = set(re.findall(r"\w+", question.lower())) - SMALL_WORDS
        shared = [len(words & set(re.findall(r"\w+", text.lower()))) for text in texts]
        return [float(count) if count > 1 else -30.0 for count in shared]

    monkeypatch.setattr(Embedder, "embed", lambda self, texts: embed(embedder, texts))
    monkeypatch.setattr(Ranker, "rank", rank)
    return embedder.embedded
