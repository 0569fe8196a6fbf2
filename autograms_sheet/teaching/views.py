"""What the studio shows of the inbox and of the lessons."""

from collections import Counter
from collections.abc import Sequence

from autograms_sheet.graph.model import Graph
from autograms_sheet.runtime.result import Json
from autograms_sheet.store.inbox import Item
from autograms_sheet.store.incidents import cell_of
from autograms_sheet.teaching.lessons import meaning_of, meanings_at
from autograms_sheet.teaching.sorting import Group, Pile, Repeats

_GROUPS_A_ROW, _WORDINGS_A_GROUP = 3, 12


def _item(item: Item) -> Json:
    return {"id": item.id, "session": item.session if item.has_conversation else None, "time": item.time}


def _wording(graph: Graph, repeats: Repeats) -> Json:
    incident = repeats[0].incident
    facts = {name: getattr(incident, name) for name in ("kind", "message", "detail", "likely")}
    own = {"ids": [item.id for item in repeats], "chosen": Group([repeats]).chosen}
    return _item(repeats[0]) | facts | own | {"cell": cell_of(graph, incident)}


def _group(graph: Graph, group: Group) -> Json:
    shown = [_wording(graph, each) for each in group.wordings[:_WORDINGS_A_GROUP]]
    ids = [item.id for item in group.items]
    return {"size": len(ids), "ids": ids, "chosen": group.chosen, "wordings": shown}


def _pile(graph: Graph, pile: Pile, shown: int) -> Json:
    meanings = [
        {"condition": each.condition, "target": each.target, "is_interjection": each.is_interjection}
        for each in meanings_at(graph, pile.node)
    ]
    groups = [_group(graph, group) for group in pile.groups[:shown]]
    more = sum(len(group.items) for group in pile.groups[shown:])
    return {"node": pile.node, "size": pile.size, "meanings": meanings, "groups": groups, "more": more}


def shown_piles(graph: Graph, piles: Sequence[Pile], limit: int) -> list[Json]:
    """About `limit` groups in all: each row's first few, and then the largest."""
    rest = [(len(group.items), pile.node) for pile in piles for group in pile.groups[_GROUPS_A_ROW:]]
    room = max(limit - sum(len(pile.groups[:_GROUPS_A_ROW]) for pile in piles), 0)
    extra = Counter(node for _, node in sorted(rest, key=lambda each: -each[0])[:room])
    return [_pile(graph, pile, _GROUPS_A_ROW + extra[pile.node]) for pile in piles]


def shown_lesson(graph: Graph, item: Item) -> Json:
    assert item.lesson
    text, meaning = item.lesson.text, meaning_of(graph, item.incident.node, item.lesson)
    state = "gone" if not meaning else "in the sheet" if meaning.has_example(text) else "waiting"
    condition = (meaning or item.lesson).condition
    return _item(item) | {"node": item.incident.node, "text": text, "condition": condition, "state": state}
