"""A failure as plain data, so that a compiled `except` can test it and a `raise` row can pass it on."""

from typing import Any

from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import Address, RunError

RAISED = "_raised"


class _PassedOn(RunError):
    def __init__(self, raised: dict[str, Any]) -> None:
        super().__init__(raised["message"], Address(*raised["cell"]) if raised["cell"] else None)
        self.raised = raised


def _python_exception(error: RunError) -> BaseException:
    """What a cell's code raised, if that is what the error reports."""
    fault = error.__context__
    if not isinstance(fault, CellFault) or fault.__context__ is None:
        return error
    # The sandbox wraps it once more.
    is_wrapped = type(fault.__context__).__module__.startswith("pydantic_monty")
    unwrap = getattr(fault.__context__, "exception", None) if is_wrapped else None
    return unwrap() if unwrap else fault.__context__


def describe_failure(error: RunError) -> dict[str, Any]:
    """`types` names the exception's class and then its bases. `text` is what `str()` gives for it."""
    if isinstance(error, _PassedOn):
        return error.raised
    raised = _python_exception(error)
    return {
        "types": [kind.__name__ for kind in type(raised).__mro__[:-1]],
        "text": error.message if raised is error else str(raised),
        "message": error.message,
        "cell": list(error.address or ()),
    }


def raise_again(raised: Any) -> RunError:
    match raised:
        case {"types": [*_], "text": str(), "message": str(), "cell": [] | [str(), int(), int()]}:
            return _PassedOn(raised)
    return RunError('"raise" alone passes on the error that led here, but no on error cell led here.')
