"""Writes random Python programs that always finish. Each notes what it does in `log`, so order shows."""

import random

HEAD = """from autograms_sheet import autograms_function, multiple_choice, reply, yes_or_no

LIMIT = 7
PRICES = {"tea": 2, "cake": 5}


def clamp(value, top=9):
    return max(-top, min(top, value))


@autograms_function()
def noted(log, value):
    log.append(value)
    return value
"""
# Some are the names of a sheet's own helpers and keywords.
NUMBERS = ["a", "b", "error", "time", "end", "A", "user_reply", "inputs"]
TEXTS = ["x", "$a", "{{ a }}", "a = b", " it's; ", 'say "no", | ', "=1+1", "é\\n", "?{a}", "#", "{%"]
ERRORS = ["ValueError", "KeyError", "IndexError", "ZeroDivisionError", "LookupError", "Exception"]


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.talks = seed % 2 == 1
        self.callable, self.recurses, self.loops = [], "", 0
        self.numbers = []

    def pick(self, *options):
        chosen = self.random.choice(options)
        return chosen() if callable(chosen) else chosen

    def variable(self):
        return self.pick(*self.numbers)

    def call(self, depth):
        if not self.callable or self.random.random() < 0.5:
            return f"noted(log, {self.number(depth)})"
        first, second = self.number(depth), self.number(depth)
        arguments = self.pick(f"{first}, {second}", first, f"b={second}, a={first}")
        return f"{self.pick(*self.callable)}(log, 1, {arguments})"

    def number(self, depth=2, *, may_bind=True):
        if depth <= 0:
            return self.pick(self.variable, self.variable, str(self.random.randint(-2, 5)), "LIMIT")
        d = depth - 1
        spoken = [
            lambda: f"len(reply({self.text(d)}))",
            "multiple_choice('Which?', ['one', 'two', 'three'])",
        ]
        return self.pick(
            lambda: self.number(0),
            lambda: self.number(0),
            lambda: f"({self.number(d)} {self.pick('+', '-', '+', '-', '//', '%')} {self.number(d)})",
            lambda: f"clamp({self.number(d)} * {self.number(d)})",
            lambda: self.call(d),
            lambda: self.call(d),
            lambda: f"({self.number(d)} if {self.test(d)} else {self.number(d)})",
            lambda: f"({self.number(d)} {self.pick('and', 'or')} {self.number(d)})",
            lambda: self.pick("len(xs)", "xs[0]", "xs.pop()", "len(log)", "PRICES['tea']"),
            lambda: self.pick(f"xs[{self.number(d)} % 3]", f"d.get('k', {self.number(d)})", "d['k']"),
            lambda: f"{self.pick('sum', 'len', 'max')}({self.items(d)})",
            lambda: f"({self.variable()} := {self.number(d)})",
            lambda: f"sum(noted(log, {self.variable()}) for {self.variable()} in xs[:2])",
            *(spoken if self.talks else []),
        )

    def test(self, depth=2):
        d = max(depth - 1, 0)
        simple = [lambda: f"{self.number(d)} {self.pick('<', '>', '==', '!=', '<=')} {self.number(d)}"] * 3
        nested = [
            lambda: f"({self.test(d)} {self.pick('and', 'or')} {self.test(d)})",
            lambda: f"(not {self.test(d)})",
            lambda: f"{self.number(d)} <= {self.number(d)} < {self.number(d)}",
            lambda: f"{self.number(d)} in {self.items(d)}",
            lambda: f"{self.pick('any', 'all')}(noted(log, each) > {self.variable()} for each in xs[:3])",
            lambda: self.number(d),
        ]
        spoken = ["yes_or_no('Is it so?')"] * 2 if self.talks else []
        return self.pick(*simple, self.variable, "xs", *(nested if depth else []), *spoken)

    def items(self, depth=1):
        element = self.pick("each + 1", "noted(log, each)", f"noted(log, each + {self.variable()})")
        return self.pick(
            "xs[:3]",
            lambda: f"[{self.number(depth)}, {self.number(depth)}]",
            lambda: f"[*xs[:2], {self.number(depth)}]",
            lambda: f"sorted(({self.number(depth)}, {self.number(depth)}, 1))",
            f"[{element} for each in xs[:3] if each != {self.variable()}]",
            f"list({{each: {element} for each in range(2)}}.values())",
        )

    def text(self, depth=1):
        words = self.pick(*TEXTS)
        return self.pick(
            repr(words),
            lambda: f"{words!r} + str({self.number(depth)})",
            lambda: f"f'{{{self.variable()}}} and {{noted(log, {self.variable()}):>3}} cost $b {{xs}}'",
        )

    def block(self, depth, in_loop):
        return indented(
            line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth, in_loop)
        )

    def maybe(self, head, depth, in_loop, chance=0.3):
        return [head, *self.block(depth, in_loop)] if self.random.random() < chance else []

    def simple(self):
        return self.pick(
            lambda: f"{self.variable()} = {self.number()}",
            lambda: f"{self.variable()} = {self.number()}",
            lambda: f"{self.variable()} {self.pick('+=', '-=')} {self.number()}",
            lambda: f"{self.variable()}, {self.variable()} = {self.number(1)}, {self.number(1)}",
            lambda: f"{self.variable()} = {self.variable()} = {self.number(1)}",
            lambda: f"xs.append({self.number()})",
            lambda: f"xs {self.pick('=', '+=')} {self.items()}",
            lambda: f"xs[{self.number(1)} % 2] {self.pick('=', '+=')} {self.number(1)}",
            lambda: f"d['k'] {self.pick('=', '+=')} {self.number(1)}",
            lambda: f"log.append({self.pick(self.text, self.test, self.number)})",
            lambda: self.call(1),
            *([lambda: f"log.append(reply({self.text()}))"] if self.talks else []),
        )

    def leaving(self, in_loop):
        way_out = self.pick(
            lambda: f"return {self.number()}",
            lambda: f"raise {self.pick(*ERRORS[:4])}({self.variable()})",
            lambda: f"assert {self.test(1)}",
            *(["break", "continue"] * 2 if in_loop else []),
        )
        return [f"if {self.test()}:", f"    {way_out}"]

    def branching(self, depth, in_loop):
        return [
            f"if {self.test()}:",
            *self.block(depth, in_loop),
            *self.maybe(f"elif {self.test()}:", depth, in_loop),
            *self.maybe("else:", depth, in_loop, 0.5),
        ]

    def loop(self, depth, in_loop):
        self.loops += 1
        count, item = f"turn{self.loops}", self.variable()
        head = self.pick(
            [f"for {item} in range({self.pick('2', '3, 0, -2', f'{self.variable()} % 3')}):"],
            [f"for {item} in {self.pick('xs[:3]', '(1, 2)', 'PRICES.values()', '[noted(log, 1), 0]')}:"],
            [f"for {item}, {self.variable()} in {self.pick('enumerate(xs[:2])', 'zip(xs[:], (4, 5))')}:"],
            [f"{count} = 0", f"while {count} < 2 and {self.test(1)}:", f"    {count} += 1"],
            [f"{count} = 0", "while True:", f"    {count} += 1", f"    if {count} > 2:", "        break"],
        )
        return [*head, *self.block(depth, True), *self.maybe("else:", depth, in_loop)]

    def attempt(self, depth, in_loop):
        lines = ["try:", *self.block(depth, in_loop), *indented(self.pick([], self.leaving(in_loop)))]
        handlers = self.random.randint(0, 2)
        for _ in range(handlers):
            kinds = self.pick(*ERRORS, "(KeyError, ValueError)", "Exception")
            lines += self.pick(
                [f"except {kinds}:"], [f"except {kinds} as e:", "    log.append(type(e).__name__)"]
            )
            lines += [*self.block(depth, in_loop), *self.pick([], [], [], ["    raise"])]
        lines += self.maybe("else:", depth, in_loop) if handlers else []
        return lines + self.maybe("finally:", depth, in_loop, 0.3 if handlers else 1)

    def statement(self, depth, in_loop):
        if depth <= 0 or self.random.random() < 0.4:
            return self.leaving(in_loop) if self.random.random() < 0.2 else [self.simple()]
        return self.random.choice([self.branching, self.loop, self.attempt])(depth - 1, in_loop)

    def function(self, name):
        self.numbers = ["a", "b", *self.random.sample(NUMBERS[2:], 2)]
        body = [f"{self.numbers[2]}, {self.numbers[3]} = 1, 2", "xs = [a, 3, b, 1]", "d = {'k': 1}"]
        for _ in range(self.random.randint(2, 3)):
            body += self.statement(2, False)
        if self.random.random() < 0.4:
            body += ["if depth > 0:", f"    a += {name}(log, depth - 1, {self.number(1)})"]
        body += [f"log.append([{', '.join(self.numbers)}, xs[:], d['k']])", f"return {self.number()}"]
        self.callable.append(name)
        return ["", "", "@autograms_function()", f"def {name}(log, depth, a, b=2):", *indented(body)]

    def program(self):
        lines = [line for name in ("first", "second") for line in self.function(name)]
        calls = [f"log.append({name}(log, 1, {self.random.randint(-1, 4)}))" for name in self.callable]
        if self.random.random() < 0.6:
            caught = ["except Exception as e:", "    log.append(type(e).__name__)"]
            calls = [line for call in calls for line in ("try:", f"    {call}", *caught)]
        root = [
            "",
            "",
            "@autograms_function()",
            "def chatbot():",
            *indented(["log = []", *calls, "reply(f'{log}')"]),
        ]
        return "\n".join([HEAD, *lines, *root, ""])


def program(seed):
    """Odd seeds talk to the user too."""
    return Writer(seed).program()
