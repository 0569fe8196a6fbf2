"""What a search of documents gives. It is apart from the search, so that it is quick to import."""

from typing import NamedTuple


class Source(NamedTuple):
    document: str
    page: int | None
    quote: str


class Passage(NamedTuple):
    """`text` is laid out to be read. It has a source for each page, and each unbroken stretch."""

    text: str
    heading: str
    sources: tuple[Source, ...]


class Hit(NamedTuple):
    """`evidence` is the ranker's `relevance`, with the other signs that the passage is or is not the one."""

    passage: Passage
    relevance: float
    evidence: float
    is_sure: bool
