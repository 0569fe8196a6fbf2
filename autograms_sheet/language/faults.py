"""What can go wrong inside one cell. The caller knows the cell, and adds its address."""


class CellFault(Exception):
    """`code` becomes the problem's code when the fault is found by validation."""

    def __init__(self, message: str, code: str = "bad-syntax") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


def no_value_yet(name: str) -> CellFault:
    return CellFault(f'"{name}" has no value yet. Make sure that a row sets it before this one is reached.')
