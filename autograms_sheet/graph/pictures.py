"""The pictures that a sheet names. No other file beside it is ever served."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Address, Problems

PICTURE_TYPES = {f".{each}": f"image/{each}" for each in ("png", "jpeg", "gif", "webp")} | {
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}
# Wider than Markdown, since files have names such as "front door (2).png".
PICTURE = re.compile(r'(!\[[^\[\]\n]*\])\(<?((?:[^()<>"\n]|\([^()\n]*\)){1,500})>?(?: ?"[^"\n]*")?\)')
_VARIES = re.compile(r"\{[{%]|\$\w")
_SAID = ("instruction", "help", "invalid message")


def picture_name(written: str) -> str:
    return unquote(written.strip()).replace("\\", "/").removeprefix("./")


def own_texts(graph: Graph) -> Iterator[tuple[str, Address]]:
    """The cells whose words reach a visitor, or a model that writes to one."""
    for node in graph.nodes.values():
        yield from ((text, node.address(name)) for name, text in node.cells.items() if name in _SAID)
    for name, address in graph.settings.addresses.items():
        if name == "system prompt" or name.endswith(" message"):
            text = getattr(graph.settings, name.replace(" ", "_"))
            yield from ((graph.languages.phrases(each)(text), address) for each in graph.languages.offered)
    for translation in graph.translations.values():
        yield from ((text.source, address) for text, address in translation.texts.values())


def named_pictures(graph: Graph) -> Iterator[tuple[str, Address]]:
    if graph.settings.logo:
        yield picture_name(graph.settings.logo), graph.settings.addresses["logo"]
    for text, address in own_texts(graph):
        yield from ((picture_name(found[2]), address) for found in PICTURE.finditer(text))


def picture_file(graph: Graph, name: str) -> Path:
    """Raises ValueError, with the reason and the fix, for one that cannot be shown."""
    if "://" in name:
        raise ValueError("the chat loads nothing from other sites. Save it beside the sheet, and name that")
    if _VARIES.search(name):
        raise ValueError("a picture's name cannot be filled in. Write out each one, inside {% if %}")
    if Path(name).suffix.lower() not in PICTURE_TYPES:
        raise ValueError("it must be a PNG, JPG, GIF, WEBP or SVG file, with that ending")
    if not graph.source or "://" in graph.source:
        raise ValueError("this sheet has no folder to keep it in. Save the sheet as a file, with the picture")
    folder = Path(graph.source.partition("::")[0]).parent.resolve()
    try:
        path = (folder / name).resolve()
        is_file = path.is_file()
    except (OSError, ValueError, RuntimeError):
        path, is_file = folder, False
    if ".." in name.split("/") or Path(name).anchor or not path.is_relative_to(folder):
        raise ValueError("it must be in the sheet's folder, and be named from there, as in pictures/map.png")
    if not is_file:
        raise ValueError("there is no such file beside the sheet. Check its name, or put it there")
    return path


def check_pictures(graph: Graph) -> Problems:
    problems = Problems()
    for name, address in dict.fromkeys(named_pictures(graph)):
        try:
            picture_file(graph, name)
        except ValueError as reason:
            problems.warning("no-picture", address, f'The picture "{name}" will not be shown: {reason}.')
    return problems
