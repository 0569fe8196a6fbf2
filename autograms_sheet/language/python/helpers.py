"""The names that code in a cell can use without a row setting them."""

BUILTINS = frozenset(
    """
    abs all any bin bool bytes chr complex dict divmod enumerate filter float format frozenset hasattr hash
    hex int isinstance iter len list map max min next oct ord pow print range repr reversed round set slice
    sorted str sum tuple type zip
    ArithmeticError AssertionError AttributeError Exception IndexError KeyError LookupError NameError
    RuntimeError StopIteration TypeError ValueError ZeroDivisionError
    """.split()  # noqa: SIM905
)

_OPERATORS = {
    "add": "a + b", "sub": "a - b", "mul": "a * b", "truediv": "a / b", "floordiv": "a // b", "mod": "a % b",
    "pow": "a ** b", "lt": "a < b", "le": "a <= b", "eq": "a == b", "ne": "a != b", "ge": "a >= b",
    "gt": "a > b", "and_": "a & b", "or_": "a | b", "xor": "a ^ b", "concat": "a + b", "contains": "b in a",
    "getitem": "a[b]", "countOf": "list(a).count(b)", "indexOf": "list(a).index(b)", "is_": "a is b",
    "is_not": "a is not b",
}  # fmt: skip

# The sandbox has no `operator` or `ast` module, and AutoGRAMS 0.1 sheets may use both.
_OPERATOR_MODULE = """
class _Operator:
    def abs(self, a): return abs(a)
    def not_(self, a): return not a
    def truth(self, a): return bool(a)
    def setitem(self, a, b, c): a[b] = c
    def delitem(self, a, b): a.pop(b)
    def itemgetter(self, *keys):
        return lambda a: a[keys[0]] if len(keys) == 1 else tuple([a[key] for key in keys])
operator = _Operator()
operator.neg = lambda a: -a
""" + "".join(f"operator.{name} = lambda a, b: {body}\n" for name, body in _OPERATORS.items())

_AST_MODULE = """
class _Ast:
    def literal_eval(self, text): return _literal_eval_(text)
ast = _Ast()
"""

_VOTE = """
def vote(values, list=list, max=max):
    values = list(values)
    return max(values, key=lambda value: values.count(value)) if values else None
"""

# What the sandbox runs first, for each helper that a cell uses.
PRELUDES = {
    **{
        module: f"import {module}"
        for module in ("collections", "functools", "itertools", "json", "math", "random", "re", "statistics")
    },
    **{name: f"from datetime import {name}" for name in ("date", "datetime", "time", "timedelta")},
    "today": "import datetime as _datetime_\ndef today(): return _datetime_.date.today()",
    "now": "import datetime as _datetime_\ndef now(): return _datetime_.datetime.now()",
    "operator": _OPERATOR_MODULE,
    "ast": _AST_MODULE,
    # Nor has it a bytearray, for which a list of the bytes stands in.
    "bytearray": "def bytearray(*given): return list(bytes(*given))",
    "vote": _VOTE,
}

HELPERS = BUILTINS | PRELUDES.keys()
