"""How a tool call fails, and how much it may give back."""

from autograms_sheet.problems import RunError

MAX_BYTES = 2_000_000


class ToolFailed(RunError):
    """The call did not do its work, so it may be tried again."""


class InDoubt(ToolFailed):
    """The call may have done its work, so it is not tried again."""


def too_large() -> InDoubt:
    return InDoubt(f"Its answer is larger than {MAX_BYTES // 1_000_000} MB. Ask it for less.")
