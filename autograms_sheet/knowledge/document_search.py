"""Finds the passages of a sheet's documents that answer a question, and says how sure that is."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.embeddings.embedder import Embedder, Ranker
from autograms_sheet.embeddings.files import ENGLISH_RANKER, MULTILINGUAL_RANKER, MeaningModel
from autograms_sheet.knowledge.documents import Fault, Shelf, read_shelf
from autograms_sheet.knowledge.index import Index
from autograms_sheet.knowledge.passages import Sentence, passage_at
from autograms_sheet.knowledge.sources import Hit
from autograms_sheet.util import background
from autograms_sheet.util.progress import announce

# These were set with benchmarks/documents.py, on its tuning half and its tenancy handbook.
_CLOSENESS = 10
_STANDING_OUT = 30
_BACKGROUND = 0.25
# The ranker learnt from web searches, and underrates a question about oneself.
_ABOUT_ONESELF = 3
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|me|we|our)\b", re.IGNORECASE)
# A relevance that needs nothing else, the least evidence that will do, and the cost of a missing word.
_THRESHOLDS = {ENGLISH_RANKER: (2.0, -4.0, 2.0), MULTILINGUAL_RANKER: (2.0, -2.5, 1.0)}


_Titles = dict[tuple[str, tuple[str, ...]], str]


class _Indexed(NamedTuple):
    """`places` has each sentence's document and number, and `groups` numbers its paragraph among them all."""

    shelf: Shelf
    found_by: Index
    places: list[tuple[str, int]]
    groups: NDArray[np.intp]
    titles: _Titles
    ranker: Ranker


def _titles(shelf: Shelf) -> _Titles:
    """A section's own heading. One that recurs, such as "Price", has those above it too."""
    sections = {(name, each.headings) for name, found in shelf.documents.items() for each in found.sentences}
    times = Counter(headings[-1:] for _, headings in sections)
    titles = {}
    for name, headings in sections:
        file = re.sub(r"[_-]", " ", PurePosixPath(name).stem)
        is_plain = headings and times[headings[-1:]] == 1
        titles[name, headings] = (
            headings[-1] if is_plain else ", ".join(headings if headings[1:] else (file, *headings))
        )
    return titles


def _as_read(title: str, *sentences: Sentence) -> str:
    return f"{title}: " + " ".join(each.text.strip() for each in sentences).replace("\t", " | ")


def _missing_words(question: str, text: str) -> int:
    """Long words carry a question's subject. Only their beginnings are compared, as endings vary."""
    text = text.casefold()
    return sum(word[:5] not in text for word in set(re.findall(r"\w{6,}", question.casefold())))


class DocumentSearch:
    """`models` gives the embedding model and the ranker that suit the documents."""

    def __init__(self, models: Callable[[Shelf], tuple[MeaningModel, MeaningModel]]) -> None:
        self._models = models
        self._indexed: _Indexed | None = None
        self._faults: list[Fault] | None = None
        self._latest: tuple[_Indexed, str, list[Hit]] | None = None
        self._lock = asyncio.Lock()

    async def refresh(self, folder: Path | None, listed: Sequence[str]) -> _Indexed:
        """Takes in the documents that have been edited, added or removed."""
        async with self._lock:
            shelf = await background.run(read_shelf, folder, listed)
            # Those that were there at the start have been reported with the sheet's problems.
            for fault in shelf.faults if self._faults is not None else ():
                if fault not in (self._faults or ()):
                    announce(f"Documents: {fault.message}")
            self._faults, old = shelf.faults, self._indexed
            if old and old.shelf.documents == shelf.documents:
                return old
            places, texts, groups, first = [], [], [], 0
            titles = _titles(shelf)
            for name, document in shelf.documents.items():
                places += [(name, number) for number in range(len(document.sentences))]
                texts += [_as_read(titles[name, each.headings], each) for each in document.sentences]
                groups += [first + each.group for each in document.sentences]
                first = groups[-1]
            embedding, ranking = self._models(shelf)
            index = await Index.of(Embedder(embedding), texts, "the documents", old and old.found_by)
            self._indexed = _Indexed(shelf, index, places, np.array(groups), titles, Ranker(ranking))
            return self._indexed

    async def search(self, folder: Path | None, listed: Sequence[str], question: str) -> list[Hit]:
        """Best first."""
        indexed = await self.refresh(folder, listed)
        # A message is often searched to choose its row, and then again by that row.
        if not (self._latest and self._latest[0] is indexed and self._latest[1] == question):
            self._latest = indexed, question, await self._hits(indexed, question)
        return self._latest[2]

    async def _hits(self, indexed: _Indexed, question: str) -> list[Hit]:
        shelf, index, places, groups, titles, ranker = indexed
        if not places or not question.strip():
            return []
        closeness, candidates = await index.search(question)
        texts, passages = [], []
        for name, number in map(places.__getitem__, candidates):
            sentences = shelf.documents[name].sentences
            lead, headings = sentences[number].lead, sentences[number].headings
            title = titles[name, headings]
            texts.append(_as_read(title, *([] if lead is None else [sentences[lead]]), sentences[number]))
            passages.append(passage_at(name, sentences, number)._replace(heading=title if headings else ""))
        sure, enough, missing_word = _THRESHOLDS[ranker.model]
        if ranker.model is ENGLISH_RANKER and _FIRST_PERSON.search(question):
            enough -= _ABOUT_ONESELF
        ranked = []
        relevances = await ranker.rank(question, texts)
        for place, text, passage, relevance in zip(candidates, texts, passages, relevances, strict=True):
            # A question that merely shares the documents' subject is about as close to other paragraphs.
            rival = closeness[groups != groups[place]].max(initial=_BACKGROUND)
            evidence = relevance + _STANDING_OUT * float(closeness[place] - rival)
            evidence -= missing_word * _missing_words(question, f"{text} {passage.text}")
            hit = Hit(passage, relevance, evidence, relevance >= sure or evidence >= enough)
            ranked.append((relevance + _CLOSENESS * closeness[place], hit))
        return [hit for _, hit in sorted(ranked, key=lambda pair: -pair[0])]
