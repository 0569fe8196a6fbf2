import asyncio
import socket

import pytest

from autograms_sheet.util.event_loop import new_event_loop, next_connection


def test_a_visitor_who_hangs_up_while_being_let_in_stops_nobody_else():
    failures = [OSError(22, "The specified network name is no longer available"), ConnectionResetError()]

    async def accept(listener):
        if failures:
            raise failures.pop()
        return "the next visitor"

    with socket.socket() as listener:
        assert asyncio.run(next_connection(accept, listener)) == "the next visitor"
    failures.append(OSError("closed"))
    with pytest.raises(OSError, match="closed"):
        asyncio.run(next_connection(accept, listener))


def test_the_loop_serves_a_connection():
    async def exchange():
        def greet(reader, writer):
            writer.write(b"hello")
            writer.close()

        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            said = await reader.read()
            writer.close()
            return said

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        assert runner.run(exchange()) == b"hello"
