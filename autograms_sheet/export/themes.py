"""Groups free-text answers into themes: by meaning or, with no model to hand, by their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from autograms_sheet.embeddings.embedder import ENGLISH, MULTILINGUAL, Embedder, MeaningModel, Vectors
from autograms_sheet.embeddings.grouping import group_by_meaning
from autograms_sheet.problems import ModelError
from autograms_sheet.store.terms import query_terms
from autograms_sheet.understanding.english import is_english_sheet
from autograms_sheet.util.blocking import wait_for

_MOST_THEMES = 12
_QUOTES = 3
# The least cosine between two answers, between two groups' centres, and between an answer and its centre.
_ALIKE, _SAME_THEME, _IN_THEME = 0.6, 0.52, 0.38
_SECONDS_TO_ASK = 3
# Fewer answers are quicker to read than a model is to fetch.
_WORTH_A_DOWNLOAD = 10
_FILLERS = """a about all also am an and any are as at be been but by can could did do for from get had has
have how i if in is it just me more much my no not of on or our please really so some than that the
their them there they this to too us very was we were what when which
will with would you your"""
_CONTACT = re.compile(r"[^\s@]+@[^\s@]+\.\w+|\+?\(?\d(?:[ ().-]{0,2}\d){6,}")
_PERSONAL_VARIABLE = re.compile(
    r"(?:name|nombre|nome?|who|mail|phone|mobile|tel|address|postcode|zip|code|id|number|no|ref|reference"
    r"|password|pin|dob|birthday|contact|surname|(?:first|last|full|user|nick)name|email|telephone)\d*"
)
_PERSONAL_QUESTION = re.compile(
    r"\b(?:your|their|his|her|\w+['’]s) (?:\w+ )?(?:(?:sur)?name|e-?mail|phone|address|post ?code|zip"
    r"|password|number|date of birth)\b|\bcall you\b|\bwho (?:are you|am i|is this)\b",
    re.IGNORECASE,
)


class Theme(NamedTuple):
    """`typical` is the answer that is most like the rest."""

    typical: str
    size: int
    quotes: list[str]


def _looks_like_a_name(answer: str) -> bool:
    """Or like an address or a reference: a few words, none of them all in small letters."""
    words = answer.split()
    return len(words) <= 5 and all(word != word.lower() or any(map(str.isdigit, word)) for word in words)


def is_personal(variable: str, question: str, answers: Sequence[str]) -> bool:
    """Whether the answers say who someone is, rather than what they think."""
    last_word = re.split(r"_|(?<=[a-z])(?=[A-Z])", variable)[-1].lower()
    asked = re.split(r"(?<=[.!])\s+", question.strip())[-1]
    if _PERSONAL_VARIABLE.fullmatch(last_word) or _PERSONAL_QUESTION.search(asked):
        return True
    distinct = set(answers)
    is_mostly_names = 2 * sum(map(_looks_like_a_name, distinct)) > len(distinct)
    has_contact = sum(bool(_CONTACT.search(each)) for each in answers)
    return (is_mostly_names and 2 * len(distinct) > len(answers)) or 2 * has_contact > len(answers)


def _by_words(texts: Sequence[str]) -> Vectors:
    fillers = {term for term, *_ in query_terms(_FILLERS)}
    words = [{term for term, *_ in query_terms(text)} - fillers for text in texts]
    spread = Counter(word for each in words for word in each)
    # A word that only one answer has links none.
    shared = {word: n for n, (word, texts_with) in enumerate(spread.most_common(2000)) if texts_with > 1}
    vectors = np.zeros((len(texts), len(shared) + 1), np.float32)
    for vector, own in zip(vectors, words, strict=True):
        for word in own & shared.keys():
            vector[shared[word]] = np.log(1 + len(texts) / spread[word])
    return _unit(vectors)


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return unit


def _grouped(vectors: Vectors, weights: list[int]) -> list[list[int]]:
    """Tight groups are joined by their centres, and each answer goes to the nearest. Central ones lead."""

    def centres(groups: list[list[int]]) -> Vectors:
        return _unit(np.array([vectors[group].sum(axis=0) for group in groups]))

    groups = group_by_meaning(vectors, _ALIKE, weights)
    for _ in range(2):
        joined = group_by_meaning(centres(groups), _SAME_THEME, [*map(len, groups)])
        groups = [[index for each in some for index in groups[each]] for some in joined]
        if not (shared := [group for group in groups if len(group) > 1]):
            break
        likeness = vectors @ centres(shared).T
        nearest, closeness, members = likeness.argmax(axis=1), likeness.max(axis=1), defaultdict(list)
        for index in np.argsort(-closeness, kind="stable").tolist():
            members[int(nearest[index]) if closeness[index] >= _IN_THEME else ~index].append(index)
        groups = [*members.values()]
    # A centre is nearer to things than one answer is, so those that are left alone get an easier test.
    alone = [group[0] for group in groups if len(group) == 1]
    groups = [group for group in groups if len(group) > 1]
    groups += [[alone[each] for each in some] for some in group_by_meaning(vectors[alone], _IN_THEME)]
    return sorted(groups, key=lambda group: -sum(weights[index] for index in group))


def _can_be_fetched(model: MeaningModel) -> bool:
    """Asks once, where a download would go on trying for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        return bool(
            get_hf_file_metadata(hf_hub_url(model.repository, model.weights), timeout=_SECONDS_TO_ASK)
        )
    except Exception:  # The client passes on its HTTP library's errors, which share no base.
        return False


class Themes:
    """`is_by_words` says that the latest were found without a model."""

    def __init__(self) -> None:
        self.is_by_words = self._has_failed = False

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        model = ENGLISH if is_english_sheet("", texts) else MULTILINGUAL
        # The multilingual model is too large to fetch unasked.
        may_fetch = model is ENGLISH and len(texts) >= _WORTH_A_DOWNLOAD and not self._has_failed
        self.is_by_words = False
        if model.is_downloaded() or (may_fetch and _can_be_fetched(model)):
            with suppress(ModelError):
                return wait_for(Embedder(model).embed(texts))
        self.is_by_words, self._has_failed = True, self._has_failed or may_fetch
        return _by_words(texts)

    def of(self, answers: Sequence[str]) -> list[Theme]:
        """Commonest first. What fits no theme is last, with a blank `typical`."""
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for answer in answers:
            text = " ".join(_CONTACT.sub("…", answer).split())
            if any(map(str.isalpha, text)):
                counts[spellings.setdefault(text.casefold().strip(".!"), text)] += 1
        if not (texts := [*counts]):
            return []
        themes: list[Theme] = []
        others: list[str] = []
        for group in _grouped(self._vectors(texts), [*counts.values()]):
            members = [texts[index] for index in group]
            size = sum(counts[each] for each in members)
            if size > 1 and len(themes) < _MOST_THEMES:
                # From near the centre to the edge, to show how wide the theme is.
                step = max((len(members) - 1) // _QUOTES, 1)
                themes.append(Theme(members[0], size, members[1::step][:_QUOTES]))
            else:
                others += members
        rest = [Theme("", sum(counts[each] for each in others), others[:_QUOTES])] if others else []
        return themes + rest
