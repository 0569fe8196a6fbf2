"""The `serve` command."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.export import check_suffix
from autograms_sheet.cli.options import (
    AllowSelfModify,
    AllowTools,
    ApiKeyFile,
    BaseUrl,
    Encoding,
    ModelName,
    Root,
    Secrets,
    Source,
)
from autograms_sheet.cli.output import print_problems, printable
from autograms_sheet.cli.running import running

if TYPE_CHECKING:
    from autograms_sheet.channels.protocol import Adapter
    from autograms_sheet.server.access import Access

TOKEN_VARIABLE = "AUTOGRAMS_TOKEN"
_SHORTEST_TOKEN = 16


def access_for(host: str, allowed_hosts: list[str], rate_limit: int | None) -> "Access":
    """Any sign that others are meant to reach the server makes it public."""
    import secrets

    from autograms_sheet.server.access import Access, host_name
    from autograms_sheet.util.hosts import is_loopback

    token = os.environ.get(TOKEN_VARIABLE) or None
    if token and (len(token) < _SHORTEST_TOKEN or not all("!" <= letter <= "~" for letter in token)):
        raise typer.BadParameter(
            f"{TOKEN_VARIABLE} needs {_SHORTEST_TOKEN} or more letters, digits or signs, with no spaces."
        )
    names = {host_name(each) for each in allowed_hosts}
    if "" in names or any("*" in name for name in names):
        raise typer.BadParameter("Give one whole name, such as chat.example.org.", param_hint="--allow-host")
    if not is_loopback(host):
        names.add(host.lower())
    return Access(token or secrets.token_urlsafe(24), bool(token or names), frozenset(names), rate_limit)


def _adapters(names: list[str]) -> list["Adapter"]:
    """A channel that lacks its keys is left out, unless all do."""
    from autograms_sheet.channels.adapters import adapter_named
    from autograms_sheet.channels.protocol import WrongKey
    from autograms_sheet.problems import AutogramsError, fold

    adapters, faults = [], []
    for name in dict.fromkeys(fold(each) for listed in names for each in listed.split(",")):
        try:
            adapters.append(adapter_named(name))
        except WrongKey as error:
            faults.append(f"The channel {name} is off. {error.message}")
    if faults and not adapters:
        raise AutogramsError("\n".join(faults))
    for fault in faults:
        typer.echo(fault, err=True)
    return adapters


def _address(host: str, port: int) -> str:
    import socket

    shown = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
    return f"http://{shown}:{port}"


def _site(address: str, allowed_hosts: list[str]) -> str:
    """A name that was given as a whole address is a proxy's, which is how staff reach the server too."""
    return next((each.rstrip("/") for each in allowed_hosts if "://" in each), address)


def _welcome(address: str, access: "Access", store: str | None) -> str:
    is_token_new = not os.environ.get(TOKEN_VARIABLE)
    lines = [
        f"Chat:   {address}/",
        f"Studio: {address}/studio" + (f"#{access.token}" if is_token_new else ""),
        f"Conversations are kept in {store}. Press Ctrl-C to stop.",
    ]
    if is_token_new:
        lines.append(
            f"Keep the studio's link private. For a token that outlasts a restart, set {TOKEN_VARIABLE}."
        )
    if not access.is_public:
        lines.append("Only this computer can connect. To let others in, add --host 0.0.0.0.")
    return "\n".join(lines)


def _log_to_terminal() -> None:
    import logging

    class Printable(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return printable(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Printable("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("autograms_sheet")
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def serve(
    source: Source,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="The port to use. 0 picks a free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other computers in, as visitors.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that visitors use for this server.")
    ] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also talk on telegram, slack, whatsapp or sms. Can be repeated."),
    ] = None,
    store: Annotated[
        str,
        typer.Option(metavar="PATH_OR_URL", envvar="AUTOGRAMS_STORE", help="Where conversations are kept."),
    ] = DEFAULT_STORE,
    keep_days: Annotated[
        int | None, typer.Option(metavar="DAYS", min=1, help="Delete conversations idle for this many days.")
    ] = None,
    rate_limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Messages a minute per address. 0 is no limit. [visitors: 60]"),
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            envvar="AUTOGRAMS_NOTIFY",
            help="An email address or webhook to tell when a visitor waits for a person.",
        ),
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.xlsx", callback=check_suffix, help="Keep an export up to date in this file."
        ),
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    allow_self_modify: AllowSelfModify = False,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Put an agent on the web: a chat page, a studio for you, and an API.

    Example: autograms-sheet serve agent.xlsx
    """
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.runtime.publishing import Publisher
    from autograms_sheet.runtime.reloader import Reloader
    from autograms_sheet.server.app import create_app
    from autograms_sheet.server.notifying import Notifier, Recipient
    from autograms_sheet.server.results import Results
    from autograms_sheet.server.run import listen, run
    from autograms_sheet.util.blocking import in_background

    access = access_for(host, allow_host or [], rate_limit)
    adapters = _adapters(channel or [])
    recipient, store = Recipient(notify) if notify else None, store or DEFAULT_STORE
    graph, warnings = load_graph(source, encoding=encoding, root=root)
    print_problems(warnings)
    reloader_for = cache(lambda agent: Reloader(agent, source, warnings, encoding, root))
    set_up = running(
        graph,
        model,
        base_url,
        store=store,
        allow_self_modify=allow_self_modify,
        allow_tools=allow_tools,
        secrets=secret,
        serves_many=True,
        # The file may be only a draft, whose tables must not come into force.
        prepare=lambda agent: Publisher(reloader_for(agent)).follow(),
    )
    # Models are fetched first, as a visitor would be left hanging at an open port.
    with set_up as agent, listen(host, port) as listener:
        assert agent.store
        address = _address(host, listener.getsockname()[1])
        app = create_app(
            reloader_for(agent),
            access,
            keep_days,
            adapters=adapters,
            notifier=Notifier(_site(address, allow_host or []), recipient),
            results=Results(results, store, agent.id) if results else None,
        )
        _log_to_terminal()
        print(_welcome(address, access, agent.store.database.name), flush=True)
        in_background(agent.interpreter.warm_up())
        run(app, listener)
