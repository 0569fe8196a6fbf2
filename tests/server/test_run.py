"""What the server needs of the system that it runs on."""

import mimetypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.postgres import pooled_url  # noqa: F401
from tests.server.sheets import COUNTER


def test_a_script_is_served_as_one_whatever_the_system_calls_it(serve):
    mimetypes.add_type("text/plain", ".js")
    assert serve(COUNTER).visitor.get("/static/chat.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_a_mac_s_limit_on_open_files_is_raised():
    code = """
import os, resource
from autograms_sheet.server.run import _allow_many_connections
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
_allow_many_connections()
print(len([os.dup(1) for _ in range(900)]))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"900"


def test_two_servers_share_a_store_through_pgbouncer(serve, pooled_url):  # noqa: F811
    first = serve(COUNTER, store=pooled_url)
    servers = [first, serve(first.source, store=pooled_url)]

    def talk(name):
        session = first.start()
        return [servers[turn % 2].send(session, name).json().get("reply") for turn in range(15)]

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(talk, "abcd"))
    assert replies == [[f"{turn}: {name}" for turn in range(1, 16)] for name in "abcd"]
