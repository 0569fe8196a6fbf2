import asyncio
import re
import zlib

import numpy as np

from autograms_sheet.embeddings.embedder import Embedder
from autograms_sheet.llm.protocol import Completion, Message, Usage
from autograms_sheet.tasks.classify.classifier import Classifier
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.protocol import Option, Question

SMALL_WORDS = {"a", "the", "to", "i", "my", "about", "wants", "asks", "is", "it", "please", "you", "do"}


class WordEmbedder(Embedder):
    """Texts are as close as the words that they share, so, like a real model, it is blind to negation."""

    def __init__(self):
        super().__init__()
        self.embedded = []

    async def embed(self, texts):
        self.embedded += texts
        vectors = np.zeros((len(texts), 384), dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in set(re.findall(r"\w+", text.lower())) - SMALL_WORDS or {""}:
                vector[zlib.crc32(word.encode()) % 384] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    async def is_downloaded(self):
        return True


class QueuedModel:
    name = "queued"

    def __init__(self, *replies, context_tokens=8192, confidence=None):
        self.confidence = confidence
        self.replies = list(replies)
        self.context_tokens = context_tokens
        self.requests = []
        self.hints = []

    async def complete(self, request, on_text=None):
        self.requests.append(request)
        return Completion(self.replies.pop(0), Usage(1, 10, 2), self.confidence)

    async def read_ahead(self, request):
        self.hints.append(request)

    @property
    def prompt(self):
        return self.requests[0].messages[-1].content


def question(message, *options, asked="How can I help?", **details):
    offered = [Option(f"row{n}", o) if isinstance(o, str) else o for n, o in enumerate(options)]
    return Question([Message("assistant", asked), Message("user", message)], offered, **details)


def classifier(model, embedder=None, **setup):
    """With an embedder, the sheet is in a language that the reader lacks, so likeness may choose."""
    made = Classifier(model, Setup(bool(embedder), is_english=lambda: not embedder, **setup))
    if embedder:
        made._likenesses = {False: Likeness(embedder)}
    return made


def understand(asked, *replies, embedder=None, is_server=False, **details):
    model = QueuedModel(*replies, **details)
    return asyncio.run(classifier(model, embedder, is_server=is_server).understand(asked)), model
