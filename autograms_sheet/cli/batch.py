"""The `batch` command."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
from autograms_sheet.cli.output import open_graph, print_problems, printable
from autograms_sheet.cli.running import running
from autograms_sheet.problems import AutogramsError, counted
from autograms_sheet.util.progress import announce, progress

if TYPE_CHECKING:
    from autograms_sheet.batch.job import RowOutcome
    from autograms_sheet.batch.table import Inputs
    from autograms_sheet.batch.worker import Worker

_FAILURES_SHOWN = 5


@contextmanager
def _only_writer(out: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(out.with_name(f".{out.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise AutogramsError(
            f'Another batch is writing "{out}". Wait for it, or choose another name.'
        ) from None
    except OSError as error:
        raise AutogramsError(f'"{out}" cannot be saved: {error.strerror}. Choose another place.') from None
    try:
        yield
    finally:
        lock.release()
        # On Windows, a batch that has just begun may have it open.
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _showing_failures(inputs: "Inputs") -> Callable[[int, str], None]:
    """The first few, so that a batch in which every row will fail can be stopped early."""
    turns = iter(range(_FAILURES_SHOWN))

    def show(position: int, error: str) -> None:
        if next(turns, None) is not None:
            announce(printable(f"Row {inputs.shown.index[position]} failed: {error}"))

    return show


def _work(worker: "Worker") -> list["RowOutcome"]:
    from autograms_sheet.batch.worker import work_alone

    work = work_alone
    if worker.ledger.database.is_postgres:
        if not find_spec("dbos"):
            raise AutogramsError(
                "A batch on PostgreSQL needs an extra. "
                'In the folder of autograms-sheet, run: pip install ".[queue]"'
            )
        from autograms_sheet.batch.shared import work_shared

        work = work_shared
    total, done = len(worker.job.keys), worker.ledger.count()
    if done:
        announce(f"Already done: {done} of {counted(total, 'row')}. To do them again, add --restart.")
    try:
        with progress("Rows", total - done) as advance:
            return work(worker, advance)
    except KeyboardInterrupt:
        announce("Stopped. The finished rows are saved: run the same command again to go on.")
        raise


def batch(
    source: Source,
    table: Annotated[
        str,
        typer.Argument(
            metavar="TABLE", help="A workbook, CSV file or link, with a column for each parameter."
        ),
    ],
    call: Annotated[str, typer.Option(metavar="NAME", help="The row to call.")],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="An .xlsx or .csv file for the results.")
    ],
    spread: Annotated[
        bool, typer.Option("--spread", help="Where results are dictionaries, add a column for each key.")
    ] = False,
    parallel: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="How many rows run at once.")
    ] = 8,
    restart: Annotated[
        bool, typer.Option("--restart", help="Forget saved work, and do every row again.")
    ] = False,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="PATH_OR_URL",
            help="Where to save the work. With PostgreSQL, machines running this command share the rows.",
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
    """Call a callable row for each row of a table. Run it again to resume, or to retry the rows that failed.

    Example: autograms-sheet batch agent.xlsx tickets.csv --call classify -o sorted.xlsx
    """
    from autograms_sheet.batch.job import Job, sheet_digest
    from autograms_sheet.batch.ledger import Ledger
    from autograms_sheet.batch.results import check_destination, commonest_failures, write_results
    from autograms_sheet.batch.table import Columns, read_inputs
    from autograms_sheet.batch.worker import Worker
    from autograms_sheet.graph.checks.calls import callee_named
    from autograms_sheet.sheets.read import read_book

    graph = open_graph(source, encoding, root)
    check_destination(out, [source, table, *graph.imported_files])
    callee = callee_named(graph, call)
    wanted = Columns(callee.cells["name"], callee.parameters or ())
    inputs = read_inputs(read_book(table, encoding=encoding), wanted, graph.settings.locale)
    print_problems(inputs.warnings)
    saved_work = out.with_name(f"{out.name}.progress")
    is_worth_keeping = bool(store) or saved_work.exists()

    def tidy_up() -> None:
        if not is_worth_keeping and not store:
            saved_work.unlink(missing_ok=True)

    with ExitStack() as stack:
        if "://" not in (store or ""):
            stack.enter_context(_only_writer(out))
        stack.callback(tidy_up)
        agent = stack.enter_context(
            running(
                graph,
                model,
                base_url,
                store=store or str(saved_work),
                allow_self_modify=allow_self_modify,
                allow_tools=allow_tools,
                secrets=secret,
                call=call,
                serves_many=True,
            )
        )
        assert agent.store
        server = base_url or os.environ.get("OPENAI_BASE_URL", "")
        job = Job(agent.interpreter, call, inputs, sheet_digest(source, graph, encoding), server)
        ledger = stack.enter_context(Ledger(agent.store.database, job, restart=restart))
        worker = Worker(job, ledger, parallel, _showing_failures(inputs))
        is_worth_keeping = True
        outcomes = _work(worker)
        for note in write_results(inputs, outcomes, out, spread=spread):
            announce(note)
        if failed := sum(outcome.error is not None for outcome in outcomes):
            raise AutogramsError(
                f"{failed} of {counted(len(outcomes), 'row')} failed. {out} has the other results, and the "
                "reason for each failure. Run the same command again to retry only those rows."
                + "".join(f"\n  {line}" for line in commonest_failures(inputs, outcomes))
            )
        worker.ledger.finish()
        is_worth_keeping = agent.interpreter.tools.rows_written > 0
        if is_worth_keeping and not store:
            announce(f"The rows written to tables are kept in {saved_work}. Give that to export as --store.")
    print(printable(f"Wrote {out}: {counted(len(outcomes), 'row')}."))
