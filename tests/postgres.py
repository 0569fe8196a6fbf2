"""A throwaway PostgreSQL on loopback. Import `postgres_url` into a conftest.py for a fresh database a test."""

import atexit
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

_numbers = itertools.count(1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def find_programs():
    """The folder that holds initdb and pg_ctl, or None."""
    folders = [Path(found).parent] if (found := shutil.which("initdb")) else []
    if shutil.which("pg_config"):
        asked = subprocess.run(["pg_config", "--bindir"], capture_output=True, encoding="utf-8")
        folders.append(Path(asked.stdout.strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return next((folder for folder in folders if shutil.which("initdb", path=folder)), None)


class Cluster:
    def __init__(self, programs, *, durable=False):
        self._programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="autograms-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self.port, self.password = free_port(), secrets.token_hex(8)
        (self._folder / "password").write_text(self.password, encoding="utf-8")
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._run("initdb", "-U", "tester", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N")  # fmt: skip
        with (self._folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {'on' if durable else 'off'}\n")
        self.start()

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def stop(self):
        """As in a crash: nothing is tidied up, and the next start recovers from the log."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"test_{next(_numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@cache
def shared_cluster():
    """One for the whole test run, however many folders import the fixture."""
    programs = find_programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    cluster = Cluster(programs)
    atexit.register(cluster.remove)
    return cluster


@pytest.fixture
def postgres_url():
    return shared_cluster().new_database()


def until_listening(process, port):
    while process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    pytest.fail(f"{process.args[0]} stopped with status {process.returncode}")


@pytest.fixture
def pooled_url(postgres_url, tmp_path):
    """The same, through PgBouncer in transaction mode, whose few connections take turns."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        pytest.skip("PgBouncer is not installed")
    cluster, port = shared_cluster(), free_port()
    (tmp_path / "users").write_text(f'"tester" "{cluster.password}"\n', encoding="utf-8")
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
        encoding="utf-8",
    )
    # It too refuses to run as root, and changes user once it has read its settings.
    as_nobody = ["-u", "nobody"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with subprocess.Popen([program, "-q", *as_nobody, "pgbouncer.ini"], cwd=tmp_path) as process:
        try:
            until_listening(process, port)
            yield postgres_url.replace(f":{cluster.port}/", f":{port}/")
        finally:
            process.kill()
