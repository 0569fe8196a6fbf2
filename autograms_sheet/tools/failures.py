"""How a tool call fails, and how much it may give back."""

from autograms_sheet.problems import AutogramsError, RunError

MAX_BYTES = 2_000_000


class ToolFailed(RunError):
    """The call did not do its work, so it may be tried again."""


class SessionExpired(ToolFailed):
    """The server no longer knows this connection, and did not run the tool. A new one may do."""


class InDoubt(ToolFailed):
    """The call may have done its work, so it is not tried again."""


def too_large() -> InDoubt:
    return InDoubt(f"Its answer is larger than {MAX_BYTES // 1_000_000} MB. Ask it for less.")


def note_already_done(error: BaseException, done: str) -> None:
    """Makes whatever ended a turn tell of the calls that it had made, which cannot be taken back."""
    if done not in already_done(error):
        error._already_done = f"{already_done(error)} {done}".lstrip()  # type: ignore[attr-defined]
        if isinstance(error, AutogramsError):
            error.message += f" {done}"


def already_done(error: BaseException) -> str:
    return getattr(error, "_already_done", "")
