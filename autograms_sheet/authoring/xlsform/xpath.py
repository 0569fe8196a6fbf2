"""Parses the XPath 1.0 that forms use, with XLSForm's `${name}`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'[^']*'|"[^"]*")|(?P<number>\d+\.?\d*|\.\d+)|\$\{(?P<ref>[^{}]+)\}"""
    r"|(?P<name>[^\W\d][\w.-]*(?::[^\W\d][\w.-]*)?)|(?P<mark>!=|<=|>=|\.\.|[-+*=<>()\[\],./]))"
)
_LEVELS = (("or",), ("and",), ("=", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "div", "mod"))
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


class Unsupported(Exception):
    """Why an expression cannot be carried over. It completes the sentence "…, because"."""


class Node(NamedTuple):
    """A text, number, ref, call, operator, path or step.

    A path's first part is where it starts, and the others are steps. A step's parts are its predicates.
    """

    kind: str
    text: str = ""
    parts: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


HERE, ROOT = Node("here"), Node("root")


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens: list[Node] = []
        source, at = source.translate(_STRAIGHT).strip(), 0
        while at < len(source):
            if not (match := _TOKEN.match(source, at)):
                raise Unsupported(f'it cannot be read from "{source[at:].strip()[:20]}" on')
            self._tokens.append(Node(match.lastgroup or "", match[match.lastgroup or 0]))
            at = match.end()
        self._tokens = [Node("end"), *reversed(self._tokens)]

    def _take(self, *marks: str) -> str:
        token = self._tokens[-1]
        return self._tokens.pop().text if token.kind in ("mark", "name") and token.text in marks else ""

    def _stuck(self) -> Unsupported:
        word = self._tokens[-1].text
        return Unsupported(f'it cannot be read from "{word}" on' if word else "it stops too soon")

    def _expect(self, mark: str) -> None:
        if not self._take(mark):
            raise self._stuck()

    def whole(self) -> Node:
        tree = self._binary()
        if len(self._tokens) > 1:
            raise self._stuck()
        return tree

    def _binary(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return Node("operator", "-", (self._binary(level),)) if self._take("-") else self._path()
        tree = self._binary(level + 1)
        while operator := self._take(*_LEVELS[level]):
            tree = Node("operator", operator, (tree, self._binary(level + 1)))
        return tree

    def _step(self, name: str) -> Node:
        predicates = []
        while self._take("["):
            predicates.append(self._binary())
            self._expect("]")
        return Node("step", name, tuple(predicates))

    def _path(self) -> Node:
        start = ROOT if self._take("/") else self._primary()
        steps = [self._step(self._name())] if start in (ROOT, HERE) else [self._step(".")]
        while self._take("/"):
            steps.append(self._step(self._name()))
        is_plain = start not in (ROOT, HERE) and steps == [Node("step", ".")] and start.text != "current"
        return start if is_plain else Node("path", "", (start, *steps))

    def _name(self) -> str:
        if self._tokens[-1].kind != "name" and self._tokens[-1].text not in (".", ".."):
            raise self._stuck()
        return self._tokens.pop().text

    def _primary(self) -> Node:
        token = self._tokens[-1]
        if token.kind in ("text", "number", "ref"):
            self._tokens.pop()
            return token._replace(text=token.text[1:-1] if token.kind == "text" else token.text.strip())
        if self._take("("):
            tree = self._binary()
            self._expect(")")
            return tree
        if token.kind != "name" or self._tokens[-2] != Node("mark", "("):
            return HERE
        del self._tokens[-2:]
        arguments: list[Node] = []
        while not self._take(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._binary())
        return Node("call", token.text, tuple(arguments))


def parse_xpath(source: str) -> Node:
    return _Parser(source).whole()
