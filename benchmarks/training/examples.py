"""Draws one pass of training examples from the public sets and the model-written files.

Each pass draws afresh, so a message meets other conditions, questions and spellings each time.
"""

import json
import random
import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import public
from written import Form, Reply, Row, Said, Slot, read_forms, read_rows, read_talk

from autograms_sheet.understanding.encoding import TALK, Role, field_probe

WRITTEN = Path(__file__).with_name("written")
# Every so many blocks of the model-written files are kept out of training, for calibration.
_KEPT_OUT = 12
_OPEN_QUESTIONS = ["How can I help?", "What do you need?", "How can I help you today?", "Hello!", ""]
_PADDINGS = ["sorry {}", "{} please", "um {}", "{} pls", "ok {}", "{}!", "oh, {}", "{}, thanks", "{}..."]
_CHECKS = ["Is that right?", "Is that all correct?", "Shall I go ahead?", "Have I got that right?"]


class Example(NamedTuple):
    """`label` is whether the probe fits, or an act, or the characters of a value, (0, 0) being none."""

    asked: str
    message: str
    probe: str
    label: bool | str | tuple[int, int]


class Written(NamedTuple):
    rows: list[Row]
    talk: list[Said]
    forms: list[Form]


def load_written(*, kept_out: bool, only: Sequence[str] = ()) -> Written:
    def part(found: list) -> list:
        return [each for index, each in enumerate(found) if (index % _KEPT_OUT == 5) == kept_out]

    def files(pattern: str) -> list[Path]:
        return [path for path in sorted(WRITTEN.glob(pattern)) if not only or path.stem in only]

    talk = [said for path in files("talk*") + files("yes_no*") for said in read_talk(path)]
    questions = set(part(list(dict.fromkeys(said.questions[0] for said in talk if said.questions))))
    return Written(
        [row for path in files("routing*") for row in part(list(read_rows(path)))],
        [said for said in talk if said.questions and said.questions[0] in questions]
        + part([said for said in talk if not said.questions]),
        [form for path in files("forms*") for form in part(list(read_forms(path)))],
    )


class Drawer:
    def __init__(self, folder: Path, seed: int, *, kept_out: bool = False) -> None:
        self.random = random.Random(seed)
        self.written = load_written(kept_out=kept_out)
        listed = json.loads(Path(__file__).with_name("conditions.json").read_text("utf-8"))
        self.conditions = {
            source: {label: wordings.split("|") for label, wordings in labels.items()}
            for source, labels in listed.items()
        }
        self.public = public.load(folder, self.conditions)
        self.form_questions = [
            q for form in self.written.forms for s in form.slots.values() for q in s.questions
        ]
        self.any_questions = [q for said in self.written.talk for q in said.questions] + self.form_questions
        self.any_conditions = [w for row in self.written.rows for b in row.branches for w in b.wordings]

    def draw(self, share: float = 1, again: Sequence[str] = ()) -> list[Example]:
        """A share of everything, and the whole of the files to go over `again`."""
        examples = [*self.from_written(self.written), *self._bare_words(), *self._from_public()]
        examples = self._some(examples, round(share * len(examples)))
        examples += self.from_written(load_written(kept_out=False, only=again)) if again else []
        return [example._replace(message=self._as_typed(example.message)) for example in examples]

    def from_written(self, written: Written) -> Iterator[Example]:
        for row in written.rows:
            yield from self._from_row(row)
        for said in written.talk:
            for _ in range(1 if said.questions else 4):
                yield from self._from_talk(said)
        for form in written.forms:
            for reply in form.replies:
                yield from self._from_reply(form, reply)

    def _bare_words(self) -> Iterator[Example]:
        """A word or letter that is not talk is an answer, however odd it is for the question."""

        def words(messages: Iterator[str]) -> list[str]:
            return sorted({word for message in messages for word in re.findall(r"[a-z]+", message.lower())})

        short = (said for said in self.written.talk if len(said.message.split()) < 3)
        taken = set(words(said.message for said in short if said.act != "answer"))
        common = words(reply.message for form in self.written.forms for reply in form.replies)
        for word in [*self._some(common, 700), *string.ascii_lowercase, *string.digits]:
            if word not in taken or len(word) == 1:
                yield Example(self.random.choice(self.form_questions + _OPEN_QUESTIONS), word, "", "answer")

    def _from_public(self) -> Iterator[Example]:
        sets, pick = self.public, self.random.choice
        for said in self._some(sets.indirect, 5600) + self._some(sets.confirmations, 500):
            yield Example(said.questions[0], said.message, "", said.act)
        for said in self._some(sets.talk, 200):
            yield Example(pick(self.any_questions), said.message, "", said.act)
        for form, reply in self._some(sets.replies, 1400) + self._some(sets.bookings, 300):
            yield from self._from_reply(form, reply)
        for labelled in self._some(sets.intents, 1100) + self._some(sets.hotels, 400):
            asked = pick(_OPEN_QUESTIONS)
            if labelled.fits:
                yield self._fit(asked, labelled.message, pick(labelled.fits), True)
            yield self._fit(asked, labelled.message, pick(labelled.misfits), False)

    def _some(self, items: Sequence, count: int) -> list:
        return self.random.sample(items, min(count, len(items)))

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _as_typed(self, message: str) -> str:
        """Other spellings of the same length, so that marked places stay true."""
        if self._chance(0.15) and len(message.lower()) == len(message):
            message = message.lower()
        elif self._chance(0.2) and message.isascii():
            message = message[:1].upper() + message[1:]
        if self._chance(0.04) and (words := list(re.finditer(r"[a-z]{6,}", message))):
            at = self.random.choice(words).start() + 2
            message = message[:at] + message[at + 1] + message[at] + message[at + 2 :]
        return message

    def _fit(self, asked: str, message: str, condition: str, fits: bool) -> Example:
        if re.match(r"(?:wants|asks|says|has|is|needs|reports|does)\b", condition) and self._chance(0.3):
            condition = f"{self.random.choice(['The user', 'The user', 'user', 'customer'])} {condition}"
        return Example(asked, message, condition, fits)

    def _rival(self, message: str, conditions: Sequence[str]) -> str:
        """Of a few conditions, the one that shares most words with the message, as it teaches most."""

        def stems(text: str) -> set[str]:
            return set(re.findall(r"\b([a-z]{4})", text.lower()))

        return max(self._some(conditions, 4), key=lambda each: len(stems(each) & stems(message)))

    def _from_row(self, row: Row) -> Iterator[Example]:
        pick = self.random.choice
        for branch in row.branches:
            rivals = [w for other in row.branches if other is not branch for w in other.wordings]
            for message in branch.messages:
                asked = pick(row.questions)
                yield self._fit(asked, message, pick(branch.wordings), True)
                if rivals:
                    yield self._fit(asked, message, self._rival(message, rivals), False)
                if len(row.branches) > 4 and self._chance(0.12):
                    yield Example(asked, message, "", "answer")
                elif len(row.branches) > 4 and "?" in message and self._chance(0.3):
                    yield Example(pick(self.form_questions), message, "", "other")
            for message in branch.near_misses:
                yield self._fit(pick(row.questions), message, pick(branch.wordings), False)
        wordings = [wording for branch in row.branches for wording in branch.wordings]
        for message in row.others:
            yield self._fit(pick(row.questions), message, self._rival(message, wordings), False)

    def _from_talk(self, said: Said) -> Iterator[Example]:
        pick, described = self.random.choice, self.conditions["acts"]
        asked = pick(said.questions or self.any_questions)
        is_padded = said.act in (*TALK, "answer") and self._chance(0.15)
        yield Example(
            asked, pick(_PADDINGS).format(said.message) if is_padded else said.message, "", said.act
        )
        if not said.questions and self._chance(0.6):
            return
        if said.act in described and self._chance(0.15):
            yield self._fit(asked, said.message, pick(described[said.act]), True)
        if self._chance(0.2):
            acts = TALK if said.act in (*TALK, "answer") else ("yes", "no", "unsure")
            rival = pick(described[pick([act for act in acts if act != said.act])])
            is_bare = said.act in TALK and said.act != "stop" and self._chance(0.5)
            yield self._fit(asked, said.message, pick(self.any_conditions) if is_bare else rival, False)

    def _from_reply(self, form: Form, reply: Reply) -> Iterator[Example]:
        pick, slot = self.random.choice, form.slots.get(reply.asked)
        asked = pick(slot.questions if slot else _CHECKS if reply.asked == "check" else _OPEN_QUESTIONS)
        asked = reply.question or asked
        given = [form.slots[name] for name in reply.marks if name in form.slots]
        absent = [each for each in form.slots.values() if each not in given and each is not slot]
        alike = [each for each in absent if each.kind in {other.kind for other in given}]
        probed = [*given, *([slot] if slot and slot not in given else [])]
        probed += self._some(alike if alike and self._chance(0.6) else absent, 1)
        for each in probed:
            mark = reply.marks.get(each.name)
            if each is slot and each.kind == "yes/no":
                if mark and mark.option in ("yes", "no"):
                    yield Example(asked, reply.message, "", mark.option)
                continue
            probe = self._probe(form, reply, each, self._role(reply, each))
            yield Example(asked, reply.message, probe, mark[:2] if mark else (0, 0))
            if mark and each.options and (mark.option or each is slot):
                yield from self._from_choice(each, reply, asked if each is slot else pick(each.questions))
            elif mark and each.kind == "yes/no" and mark.option in ("yes", "no"):
                yield Example(pick(each.questions), reply.message[mark.start : mark.end], "", mark.option)
        if slot in given and slot.kind != "yes/no" and self._chance(0.6):
            yield Example(asked, reply.message, "", "answer")
        elif reply.is_correction and reply.marks and slot not in given and self._chance(0.25):
            yield Example(asked, reply.message, "", "no" if reply.asked == "check" else "other")

    def _role(self, reply: Reply, slot: Slot) -> Role:
        if slot.name == reply.asked:
            return "asked"
        if reply.asked == "check" or (reply.is_correction and self._chance(0.85)):
            return "earlier"
        # A value said in passing also replaces an earlier one, but a description in passing does not.
        if slot.name in reply.marks:
            return "earlier" if slot.kind not in ("long", "yes/no") and self._chance(0.15) else "ahead"
        return "earlier" if reply.asked != "open" and self._chance(0.45) else "ahead"

    def _probe(self, form: Form, reply: Reply, slot: Slot, role: Role) -> str:
        values = [
            mark.option or other.message[mark.start : mark.end]
            for other in self._some(form.replies, 200)
            if other is not reply and (mark := other.marks.get(slot.name))
        ]
        name = "answer" if self._chance(0.08) else slot.name
        kind = "text" if slot.kind == "long" else slot.kind
        return field_probe(
            role, name, kind, self.random.choice(slot.questions), values[0] if values else "none"
        )

    def _from_choice(self, slot: Slot, reply: Reply, asked: str) -> Iterator[Example]:
        mark = reply.marks[slot.name]
        meant = (mark.option or reply.message[mark.start : mark.end]).lower()
        if right := next((option for option in slot.options if option.lower() == meant), None):
            yield Example(asked, reply.message, right, True)
            yield Example(
                asked,
                reply.message,
                self._rival(reply.message, [o for o in slot.options if o != right]),
                False,
            )
