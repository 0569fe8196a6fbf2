"""Calls of steps and of compiled functions, and the jumps between labelled rows."""

import ast
import inspect
from abc import abstractmethod
from functools import cached_property
from itertools import count

from autograms_sheet.compiler.cell_text import spell_code
from autograms_sheet.compiler.expressions import UNKNOWN
from autograms_sheet.compiler.program import Function
from autograms_sheet.compiler.rows import Exit, Row
from autograms_sheet.compiler.steps import STEPS
from autograms_sheet.compiler.syntax import (
    FUNCTION,
    STEP,
    called,
    expression,
    found_in,
    is_row_call,
    load,
    statements,
    walk,
)
from autograms_sheet.compiler.talking import ACTIONS, Arguments, Talking
from autograms_sheet.problems import did_you_mean

_CALL_ACTIONS = {"global": "talking_function", "normal": "function", "local": "local_function"}
_RESULTS = {"thought": "thought", "multiple_choice": "choice"}
_SHAPES = ("num_items", "keys", "obj_structure")
_NONE = ast.Constant(None)


def _address_of(node: ast.AST) -> ast.expr | None:
    if not isinstance(node, ast.Call) or not is_row_call(node):
        return None
    positional = node.args if called(node, STEP) == "location" else []
    return next(iter([*positional, *(each.value for each in node.keywords if each.arg == "ADDRESS")]), None)


class Calls(Talking):
    @abstractmethod
    def return_value(self, value: ast.expr) -> None: ...

    @abstractmethod
    def check_may_jump(self, node: ast.AST) -> None: ...

    def _labels_in(self, function: Function) -> list[tuple[str, ast.expr]]:
        addresses = sorted(filter(None, map(_address_of, walk(function.body))), key=lambda each: each.lineno)
        return [(name, each) for each in addresses if isinstance(name := self.known(each), str)]

    @cached_property
    def labels(self) -> dict[str, Row]:
        """A mark for each ADDRESS. It goes before its whole statement, so the text is worked out afresh."""
        marks: dict[str, Row] = {}
        for name, address in self._labels_in(self.function):
            if name in marks:
                self.refuse(address, f'The ADDRESS "{name}" is already used in this function. Rename one.')
            marks[name] = Row()
        return marks

    def place_labels(self, *trees: ast.AST) -> None:
        for address in filter(None, map(_address_of, walk(trees))):
            mark = self.labels.get(name) if isinstance(name := self.known(address), str) else None
            if mark and mark not in self.rows:
                self.add(mark)

    def _label(self, node: ast.Call) -> str:
        address = _address_of(node)
        name = self.fixed(address, "An ADDRESS") if address else None
        if name is not None and not (isinstance(name, str) and name.strip()):
            self.refuse(node, 'An ADDRESS must be a name in quotes, such as ADDRESS="greet".')
        return name if isinstance(name, str) else ""

    def _bind(self, node: ast.Call, name: str, signature: inspect.Signature) -> dict[str, ast.expr] | None:
        """Each parameter's argument, in the order in which Python works them out."""
        keywords = {each.arg or "": each.value for each in node.keywords}
        if "ADDRESS" not in signature.parameters:
            keywords.pop("ADDRESS", None)
        if "" in keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
            self.refuse(
                node, f"The arguments of {name}() cannot be unpacked with * or **. List them one by one."
            )
            return None
        given = self.values([*node.args, *keywords.values()])
        try:
            # What is bound is each argument's position, which also gives the order.
            positions = dict(zip(keywords, count(len(node.args))))
            bound = signature.bind(*range(len(node.args)), **positions).arguments
        except TypeError as error:
            self.refuse(node, f"{name}({', '.join(signature.parameters)}) cannot be called so: {error}.")
            return None
        if any(isinstance(at, tuple | dict) for at in bound.values()):
            given = [self.settle(value, set()) for value in given]
        ordered = sorted(bound.items(), key=lambda item: item[1] if isinstance(item[1], int) else -1)
        return {parameter: _argument(at, given) for parameter, at in ordered}

    def row_call(self, node: ast.Call, save_as: str | None) -> ast.expr:
        if name := called(node, FUNCTION):
            return self._call_function(node, self.program.functions[name], save_as)
        step = called(node, STEP)
        if step == "location":
            self.add(Row(label=self._label(node)))
        elif (arguments := self._bind(node, step, inspect.signature(STEPS[step]))) is None:
            pass
        elif step in ACTIONS or step in ("yes_or_no", "multiple_choice"):
            return self._talk(node, step, arguments, save_as)
        elif step.startswith("generate_"):
            return self._generate(node, step, arguments, save_as or self.temporary("generated"))
        elif step == "extract_last_user_reply":
            return self.store(load("user_reply"), "message")
        elif step == "EXIT":
            self._exit(node, arguments.get("data", _NONE))
        elif step == "RETURNTO":
            self._return_to(node, arguments["destination"])
        else:
            self._jump_step(node, step, arguments)
        return _NONE

    def _row(self, node: ast.Call, action: str, arguments: Arguments) -> Row:
        text = next(name for name in arguments if name.endswith(("text", "instruction", "question")))
        row = self.text_row(action, arguments[text], arguments)
        row.label = self._label(node)
        return row

    def _talk(self, node: ast.Call, step: str, arguments: Arguments, save_as: str | None) -> ast.expr:
        row = self._row(node, ACTIONS.get(step, "decide"), arguments)
        if step in ACTIONS and (save_as is None or step.endswith("prompt")):
            self.add(row)
            return _NONE
        result = save_as or self.temporary(_RESULTS.get(step, "answer"))
        if step in ACTIONS:
            self.add(row).cells["save as"] = result
        elif step == "yes_or_no":
            self.choose_value(row, [("yes", True), ("no", False)], result)
        elif (choices := self.known(arguments["choices"])) is UNKNOWN:
            self.choose_among(row, arguments["choices"], result)
        elif self._are_choices(node, choices):
            self.choose_value(row, [(str(choice), index) for index, choice in enumerate(choices)], result)
        return load(result)

    def _generate(self, node: ast.Call, step: str, arguments: Arguments, save_as: str) -> ast.expr:
        row = self._row(node, "thought", arguments)
        if not self.program.for_sheet:
            shape = next((arguments[name] for name in _SHAPES if name in arguments), _NONE)
            self.generate(row, step, shape, save_as)
        elif step == "generate_list":
            self.add(row).cells.update({"type": "list", "save as": save_as})
        else:
            message = f"A sheet has no row for {step}(). Use generate_list(), or a thought() for each part."
            self.program.refuse(self.function.file, node.lineno, message, "not-for-a-sheet")
        return load(save_as)

    def _are_choices(self, node: ast.Call, choices: object) -> bool:
        if isinstance(choices, list | tuple) and choices and all(str(choice).strip() for choice in choices):
            return True
        self.refuse(node, "The choices must be a list of texts, none of them empty.")
        return False

    def ask_yes_or_no(self, node: ast.Call, yes: Row, no: Row) -> None:
        arguments = self._bind(node, "yes_or_no", inspect.signature(STEPS["yes_or_no"]))
        if arguments is not None:
            self.choose(self._row(node, "decide", arguments), ["yes", "no"], [yes, no])

    def _mark(self, node: ast.Call, name: object) -> Row:
        if isinstance(name, str) and name in self.labels:
            return self.labels[name]
        hint = did_you_mean(str(name), self.labels) or " To go to one in a caller, use RETURNTO."
        self.refuse(node, f'This function has no ADDRESS "{name}".{hint}')
        return Row()

    def _jump_step(self, node: ast.Call, step: str, arguments: Arguments) -> None:
        self.check_may_jump(node)
        if step == "TRANSITION":
            targets = self.fixed(arguments["transitions"], "The transitions")
            if not isinstance(targets, dict | None):
                self.refuse(node, 'The transitions must be a dictionary, such as {"wants to pay": "pay"}.')
            elif targets is not None and self._are_choices(node, list(targets)):
                marks = [self._mark(node, name) for name in targets.values()]
                self.choose(self._row(node, "decide", arguments), list(map(str, targets)), marks)
        elif (name := self.known(arguments["destination"])) is not UNKNOWN:
            self.jump(self._mark(node, name))
        else:
            where = self.store(arguments["destination"], "destination")
            self._jump_if_equal(where, {name: ast.Constant(name) for name in self.labels})
            self._fail("f'This function has no ADDRESS {where!r}'", where=where)

    def _fail(self, message: str, **parts: ast.expr) -> None:
        self.run(*statements(f"raise ValueError({message})", **parts))
        self.leave(Exit())

    def _jump_if_equal(self, value: ast.expr, by_label: dict[str, ast.expr]) -> None:
        neither = Row()
        rules = {name: expression("a == b", a=value, b=other) for name, other in by_label.items()}
        self.fork(*(Exit(self.labels[name], rule=rule) for name, rule in rules.items()), Exit(neither))
        self.add(neither)

    def _exit(self, node: ast.Call, data: ast.expr) -> None:
        match data:
            case ast.Dict([ast.Constant("reply")], [text]):
                self.add(self.text_row("end", text, {}))
            case ast.Constant(None) | ast.Dict([]):
                self.add(Row())
            case _:
                self.refuse(node, 'EXIT takes nothing, or the last words to say: EXIT({"reply": "Goodbye."})')
        self.leave(Exit())

    def _return_to(self, node: ast.Call, destination: ast.expr) -> None:
        """The function returns {"RETURNTO": address}, which each caller looks for."""
        reaching = self.program.reached_from
        callers = (
            each for each in self.program.functions.values() if self.function.name in reaching([each.name])
        )
        known = [name for caller in callers for name, _ in self._labels_in(caller)]
        if self.is_root:
            self.refuse(node, "RETURNTO leaves a function, and the root has no caller. Use GOTO.")
        elif (name := self.known(destination)) is not UNKNOWN and name not in known:
            self.refuse(node, f'No caller has the ADDRESS "{name}".{did_you_mean(str(name), known)}')
        self.return_value(expression("{'RETURNTO': where}", where=destination))

    def _call_function(self, node: ast.Call, callee: Function, save_as: str | None) -> ast.expr:
        arguments = self._bind(node, callee.name, callee.signature)
        if arguments is None:
            return _NONE
        parameters = callee.signature.parameters
        for name, parameter in parameters.items():
            empty = expression("()" if parameter.kind is parameter.VAR_POSITIONAL else "{}")
            arguments.setdefault(name, callee.defaults.get(name, empty))
        if any(self.needs_python_row(value) for value in arguments.values()):
            arguments = {name: self.settle(value, set()) for name, value in arguments.items()}
        in_order = sum(list(arguments)[: n + 1] == list(parameters)[: n + 1] for n in range(len(parameters)))
        by_name = [ast.keyword(callee.spelling(name), value) for name, value in arguments.items()]
        written = ast.Call(load(callee.name), list(arguments.values())[:in_order], by_name[in_order:])
        steps = self.program.steps_from(callee.name)
        action = _CALL_ACTIONS[callee.scope] if steps else "local_function"
        row = Row(action, {"instruction": spell_code(written)}, uses=list(arguments.values()))
        row.label, row.hint = self._label(node), f"call_{callee.name}"
        self.add(row)
        if "RETURNTO" not in steps:
            if save_as is None:
                return _NONE
            row.cells["save as"] = save_as or self.temporary(callee.name)
            return load(row.cells["save as"])
        row.cells["save as"] = self.temporary(callee.name)
        self._catch_return_to(node, callee, result := load(row.cells["save as"]))
        return result

    def _catch_return_to(self, node: ast.Call, callee: Function, result: ast.expr) -> None:
        wanted = [
            self.known(next(iter([*each.args, *(keyword.value for keyword in each.keywords)]), _NONE))
            for each in found_in(self.program.bodies_from(callee.name), ast.Call)
            if called(each, STEP) == "RETURNTO"
        ]
        here = [name for name in self.labels if name in wanted or UNKNOWN in wanted]
        if here:
            self.check_may_jump(node)
            self._jump_if_equal(result, {name: expression(repr({"RETURNTO": name})) for name in here})
        if any(name not in here for name in wanted):
            passing, done = Row(), Row()
            self.branch(expression("isinstance(it, dict) and 'RETURNTO' in it", it=result), passing, done)
            self.add(passing)
            if self.is_root:
                self._fail("'No caller has the ADDRESS ' + repr(it['RETURNTO'])", it=result)
            else:
                self.return_value(result)
            self.add(done)


def _argument(at: int | tuple[int, ...] | dict[str, int], given: list[ast.expr]) -> ast.expr:
    if isinstance(at, dict):
        return ast.Dict([ast.Constant(name) for name in at], [given[each] for each in at.values()])
    return ast.Tuple([given[each] for each in at], ast.Load()) if isinstance(at, tuple) else given[at]
