"""Reads the target cell of each kind of tool. Nothing here runs, imports or contacts it."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from autograms_sheet.graph.tools import BUILTINS, PLACEHOLDER, Parameter, Tool, Web
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import did_you_mean, fold

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD")
_REQUEST = re.compile(r"(?:(\w+)\s+)?(https?://)([^/?#]*)([^#]*)(?:#.*)?", re.IGNORECASE)
_HOST = re.compile(r"(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")
_HEADER = re.compile(r"([A-Za-z0-9_-]+)\s*:\s*(.+)")
_SET_BY_US = ("host", "content-length", "transfer-encoding", "connection")
_CALENDAR = re.compile(r"calendar(?:[ ._](add|list|cancel)\b)?[\s:]*(.+\.ics)?", re.IGNORECASE)


def _fault(message: str) -> CellFault:
    return CellFault(message, "bad-target")


def _origin(scheme: str, host: str) -> str:
    if "{" in host:
        raise _fault("The host must be written out, so that it can be shown for approval. Put {…} after it.")
    if "@" in host:
        raise _fault("A sheet never holds a password. Put a line below: Authorization: Bearer ${SHOP_KEY}")
    origin = f"{scheme}{host}".lower()
    try:
        if _HOST.fullmatch(host.lower()) and urlsplit(origin).port != 0:
            return origin
    except ValueError:
        pass
    raise _fault(f'"{host}" is not the name of a host. It should look like shop.example.')


def _read_web(written: str) -> Web:
    first, *rest = (line.strip() for line in written.splitlines() if line.strip())
    match = _REQUEST.fullmatch(first)
    if not match or not first.isprintable():
        raise _fault("This must be a method and a web address: GET https://shop.example/orders/{order}")
    method = (match[1] or "GET").upper()
    if method not in _METHODS:
        raise _fault(f'There is no method "{match[1]}". Use one of: {", ".join(_METHODS)}.')
    origin = _origin(match[2], match[3])
    if re.search(r"[{}]", PLACEHOLDER.sub("", match[4])):
        raise _fault("Each { needs a parameter's name and a } after it, as in /orders/{order}.")
    headers = []
    for line in rest:
        header = _HEADER.fullmatch(line)
        if not header or header[1].lower() in _SET_BY_US:
            raise _fault(
                f'"{line}" is not a header that a sheet can set. Write one per line: Accept: text/plain'
            )
        headers.append((header[1], header[2]))
    return Web(method, origin, match[4], tuple(headers))


def _beside_sheet(written: str, folder: Path) -> Path:
    relative = written.strip().replace("\\", "/")
    if (
        relative.startswith("/")
        or ":" in relative
        or ".." in relative.split("/")
        or not relative.isprintable()
    ):
        raise _fault(f'"{written}" must be in the same folder as the sheet, or in a folder inside it.')
    return folder.resolve() / relative


def _signature(function: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[Parameter, ...]:
    given = function.args
    required = len(given.args) - len(given.defaults)
    named = [(each.arg, index >= required) for index, each in enumerate(given.args)]
    named += [
        (each.arg, bool(default)) for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    return tuple(Parameter(name, is_optional=is_optional) for name, is_optional in named)


def _python(tool: Tool, written: str, folder: Path | None) -> Tool:
    name, _, target = (part.strip() for part in written.removesuffix("()").rpartition(":"))
    if not name.lower().endswith(".py") or not target.isidentifier():
        raise _fault("This must be a file and a function in it, such as: orders.py:look_up")
    if folder is None:
        raise _fault(
            "Only a sheet on this computer can use a Python file. Download it into the file's folder."
        )
    file = _beside_sheet(name, folder)
    try:
        module = ast.parse(file.read_bytes())
    except OSError:
        raise _fault(f'There is no file "{name}" beside the sheet. Put it in {file.parent}.') from None
    except (SyntaxError, ValueError, RecursionError) as error:
        raise _fault(f'"{name}" is not valid Python: {error}.') from None
    functions = {
        each.name: each for each in module.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    function = functions.get(target)
    # It may also be imported or assigned, and then its parameters cannot be seen from here.
    others = {getattr(part, field, None) for part in ast.walk(module) for field in ("id", "name", "asname")}
    if function is None and others.isdisjoint({target, "*"}):
        raise _fault(f'"{name}" has no function "{target}".{did_you_mean(target, functions)}')
    tool = replace(tool, file=file, target=target)
    if function is None or function.decorator_list or function.args.kwarg:
        return tool
    tool = replace(
        tool, description=tool.description or (ast.get_docstring(function) or "").partition("\n")[0]
    )
    return with_own_parameters(tool, _signature(function))


def with_own_parameters(tool: Tool, own: tuple[Parameter, ...]) -> Tool:
    """The parameters cell may narrow and type a function's own parameters; blank, it stands for them all."""
    names = [each.name for each in own]
    for each in tool.parameters:
        if each.name not in names:
            hint = did_you_mean(each.name, names) or f" It has: {', '.join(names) or 'none'}."
            raise CellFault(f'{tool.target} has no parameter "{each.name}".{hint}', "bad-parameters")
    listed = {each.name for each in tool.parameters or own}
    if missing := [each.name for each in own if each.name not in listed and not each.is_optional]:
        raise CellFault(f'{tool.target} also needs "{missing[0]}". Add a line for it.', "bad-parameters")
    return replace(tool, parameters=tool.parameters or own)


def _builtin(tool: Tool, written: str, folder: Path | None) -> Tool:
    file = None
    if calendar := _CALENDAR.fullmatch(written):
        written = f"calendar {calendar[1] or ''}"
        file = _beside_sheet(calendar[2] or "calendar.ics", folder or Path())
    model = next((each for name, each in BUILTINS.items() if fold(name) == fold(written)), None)
    if model is None:
        hint = did_you_mean(written, BUILTINS) or f" They are: {', '.join(BUILTINS)}."
        raise _fault(f'There is no built-in tool "{written}".{hint}')
    chosen = []
    for each in tool.parameters:
        own = model.parameter(each.name)
        # A choice narrows a parameter, as in "to: one of: Contacts.email". Any other type is the tool's own.
        narrowed = each.type if each.type and each.type.kind == "one of" else own.type if own else None
        chosen.append(replace(own, type=narrowed, description=each.description) if own else each)
    tool = replace(
        tool,
        target=model.target,
        description=tool.description or model.description,
        only_reads=model.only_reads,
        file=file,
        parameters=tuple(chosen),
    )
    return with_own_parameters(tool, model.parameters)


def _mcp(tool: Tool, written: str, folder: Path | None) -> Tool:
    if _REQUEST.match(written):
        web = _read_web(written)
        if web.placeholders("parameter"):
            raise _fault("An MCP server's address cannot have {…} in it. Write it out.")
        return replace(tool, web=web)
    command, *rest = (line.strip() for line in written.splitlines() if line.strip())
    secrets = [match[1] for line in rest if (match := re.fullmatch(r"\$\{(\w+)\}", line))]
    if not command.isprintable() or len(secrets) < len(rest):
        raise _fault(
            "This must be the command that starts the server, or its web address. Below a command, list only "
            "the secrets that it needs, one per line: ${SHOP_KEY}"
        )
    # Split by hand, because a shell's rules would eat the backslashes of a Windows path.
    words = re.findall(r'"([^"]*)"|\'([^\']*)\'|(\S+)', command.translate(_STRAIGHT_QUOTES))
    folder = (folder or Path()).resolve()
    return replace(tool, command=tuple(map("".join, words)), environment=tuple(secrets), file=folder)


def with_target(tool: Tool, written: str, folder: Path | None) -> Tool:
    if tool.kind == "sheet":
        return replace(tool, target=written.partition("(")[0].strip())
    if tool.kind != "http":
        return {"python": _python, "builtin": _builtin, "mcp": _mcp}[tool.kind](tool, written, folder)
    web = _read_web(written)
    names = [each.name for each in tool.parameters]
    for name in web.placeholders("parameter"):
        if name not in names:
            hint = did_you_mean(name, names) or f' Add "{name}: text" to the parameters cell.'
            hint += f" For a secret, write ${{{name}}}." if name.isupper() else ""
            raise CellFault(f"{{{name}}} is not one of this tool's parameters.{hint}", "unknown-placeholder")
    return replace(tool, web=web, only_reads=web.method in ("GET", "HEAD"))
