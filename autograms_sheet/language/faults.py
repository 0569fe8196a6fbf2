"""What can go wrong inside one cell. The caller knows the cell, and adds its address."""

from collections.abc import Iterator
from contextlib import contextmanager

from autograms_sheet.problems import Address, Problems


class CellFault(Exception):
    """`code` becomes the problem's code when the fault is found by validation."""

    def __init__(self, message: str, code: str = "bad-syntax") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


@contextmanager
def reported(problems: Problems, address: Address | None) -> Iterator[None]:
    """A fault ends the block, and becomes an error at this cell."""
    try:
        yield
    except CellFault as fault:
        problems.error(fault.code, address, fault.message)


def no_value_yet(name: str) -> CellFault:
    return CellFault(f'"{name}" has no value yet. Make sure that a row sets it before this one is reached.')
