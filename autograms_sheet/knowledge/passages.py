"""Cuts a document into sentences, and widens a sentence into a passage that can be read on its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

import regex

from autograms_sheet.knowledge.sources import Passage, Source

Kind = Literal["text", "heading", "item", "row"]

# With its source, a passage makes a reply of at most 110 words.
PASSAGE_WORDS = 90
_SENTENCE_WORDS = 70
_HEADING_WORDS = 10
_QUESTION_WORDS = 25
_TOO_FEW_WORDS = 25
_GUESSED_LEVEL = 99
# A script with no spaces has a word about every two characters. Any other long run counts as several.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}\p{P}*|\p{Thai}{1,6}|\S{1,60}")
# Not after an initial, a title such as "Dr.", or a clause's number.
_SENTENCE_END = regex.compile(
    r"""(?<!\b\p{L}|\b\p{Lu}\p{Ll}|\b(?:Mrs|Sra|Prof|Rev|vs|UU)|^[\d.]{1,9})[.!?]["'”’»)\]]{0,3}\s++(?=[^\p{Ll}])"""
    r"|[。！？।؟]+[”」]?\s*"
)


class Block(NamedTuple):
    """A paragraph, a heading, an item of a list, or a table's row with tabs between its cells.

    `level` is a heading's, and a `continued` block is the rest of one that began on an earlier page.
    A blank heading only ends those above it.
    """

    text: str
    page: int | None = None
    kind: Kind = "text"
    level: int = 0
    continued: bool = False


class Sentence(NamedTuple):
    """`text` keeps the space after it. A `group` is a paragraph, a table, or a list with its opening words.

    `lead` is the sentence that this one may need: the last, a list's opening, or a table's first row.
    """

    text: str
    page: int | None
    kind: Kind
    headings: tuple[str, ...]
    block: int
    group: int
    lead: int | None


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def shortened(text: str, words: int) -> str:
    starts = [word.start() for word in _WORD.finditer(text)]
    return f"{text[: starts[words]].rstrip()}…" if starts[words:] else text


def _split(block: Block) -> Iterator[str]:
    is_whole = block.kind == "row" and count_words(block.text) <= _SENTENCE_WORDS
    ends = [] if is_whole else [end.end() for end in _SENTENCE_END.finditer(block.text)]
    for start, end in pairwise([0, *ends, len(block.text)]):
        text = block.text[start:end]
        if len(text) <= _SENTENCE_WORDS or (count := count_words(text)) <= _SENTENCE_WORDS:
            yield from filter(None, [text])
            continue
        # Two neighbouring pieces fit in a passage.
        size = -(count // (count // -(PASSAGE_WORDS // 2)))
        cuts = [word.start() for word in _WORD.finditer(text)][size::size]
        yield from (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))


def _is_like_heading(block: Block) -> bool:
    """Many writers make a heading by hand, and the questions of an FAQ head their answers."""
    if block.kind != "text" or block.continued or len(block.text) > 200:
        return False
    if block.text.endswith(("?", "？", "؟")):
        return count_words(block.text) <= _QUESTION_WORDS
    return count_words(block.text) <= _HEADING_WORDS and not regex.search(
        r"""[:@]|[.,;!。।]["”)]?$""", block.text
    )


def _with_headings_settled(blocks: Iterable[Block]) -> Iterator[Block]:
    """Headings are not searched on their own, so a sentence in big type, or one over nothing, is text."""
    was_like_heading = False
    for block, following in pairwise([*blocks, Block("", kind="heading")]):
        is_like_heading = _is_like_heading(block)
        if block.kind == "heading" and block.text:
            is_empty = following.kind == "heading" and following.level <= block.level
            is_notice = len(block.text) > 200 or (block.text[-1] in ".!" and count_words(block.text) > 4)
            block = block._replace(kind="text") if is_empty or is_notice else block
        elif is_like_heading and following.kind != "heading" and not following.continued:
            # Short lines one after another are an address or a list.
            is_alone = not (was_like_heading or _is_like_heading(following))
            if is_alone or not block.text[-1].isalnum():
                block = block._replace(kind="heading", level=_GUESSED_LEVEL)
        was_like_heading = is_like_heading and block.kind == "text" and block.text[-1].isalnum()
        yield block


def sentences_of(blocks: Iterable[Block]) -> list[Sentence]:
    sentences: list[Sentence] = []
    above: list[Block] = []
    headings: tuple[str, ...] = ()
    number = group = 0
    opening = None
    for block in _with_headings_settled(blocks):
        if block.kind == "heading":
            above = [*(each for each in above if each.level < block.level), block]
            headings = tuple(each.text for each in above if each.text)
            continue
        last = sentences[-1] if sentences and sentences[-1].headings is headings else None
        if last and block.continued:
            sentences[-1] = last._replace(text=f"{last.text} ")
            lead: int | None = len(sentences) - 1
        else:
            number += 1
            if last and last.kind == "text" and (block.kind == "item" or last.text.endswith(":")):
                opening = len(sentences) - 1
            elif not (last and block.kind == last.kind != "text"):
                group, opening = group + 1, None
            lead = opening
            if block.kind == "row" and not (last and last.kind == "row"):
                opening = len(sentences)
        for text in _split(block):
            sentences.append(Sentence(text, block.page, block.kind, headings, number, group, lead))
            lead = len(sentences) - 1
    return sentences


def _chosen(sentences: Sequence[Sentence], hit: int) -> list[int]:
    """The sentence, its lead, and as much of its group as fits: first what follows, as exceptions do."""
    centre = sentences[hit]
    chosen, room = {hit}, PASSAGE_WORDS

    def size(place: int) -> int:
        text, kind = sentences[place].text, sentences[place].kind
        return count_words(text) + text.count("\t") + (kind != "text")

    def take(place: int) -> bool:
        nonlocal room
        if place not in chosen and size(place) <= room:
            chosen.add(place)
            room -= size(place)
        return place in chosen

    def spread(step: int, *, leaves_group: bool = False) -> None:
        place = hit + step
        while 0 <= place < len(sentences) and sentences[place].headings is centre.headings:
            if not ((leaves_group or sentences[place].group == centre.group) and take(place)):
                return
            place += step

    room -= size(hit)
    if centre.lead is not None:
        take(centre.lead)
    spread(1)
    spread(-1)
    if PASSAGE_WORDS - room < _TOO_FEW_WORDS:
        spread(1, leaves_group=True)
    return sorted(chosen)


def passage_at(document: str, sentences: Sequence[Sentence], hit: int) -> Passage:
    chosen = _chosen(sentences, hit)
    lines, sources = [], []
    for _, pairs in groupby(enumerate(chosen), key=lambda pair: pair[1] - pair[0]):
        stretch = [sentences[place] for _, place in pairs]
        for kind, text in _blocks(stretch):
            lines.append(f"- {text}" if kind == "item" else text.replace("\t", " | "))
        for page, on_page in groupby(stretch, key=lambda each: each.page):
            sources.append(Source(document, page, "\n".join(text for _, text in _blocks(on_page))))
    return Passage("\n".join(lines), "".join(sentences[hit].headings[-1:]), tuple(sources))


def _blocks(sentences: Iterable[Sentence]) -> Iterator[tuple[Kind, str]]:
    for _, block in groupby(sentences, key=lambda each: each.block):
        parts = list(block)
        yield parts[0].kind, "".join(each.text for each in parts).strip(" ")
