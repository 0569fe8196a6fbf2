"""What lies between us and a model's server: proxies, certificates and broken connections."""

import asyncio
import gc
import shutil
import ssl
import subprocess
import sys
from base64 import b64encode

import pytest

from autograms_sheet.llm.openai import model as server_module
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import Request
from autograms_sheet.problems import ModelError
from tests.llm.stand_in import Loopback, StandIn, says
from tests.llm.test_openai import HELLO, ask


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(server_module, "RETRY_SECONDS", (0,))


class Recording(Loopback):
    def answer(self, method, path, headers, body):
        self.path, self.headers = path, headers
        return says("Hello.")


def basic(pair):
    return f"Basic {b64encode(pair.encode()).decode()}"


def test_a_password_in_the_address_is_sent_as_one():
    with Recording() as server:
        assert (
            ask(ServerModel("tiny", base_url=server.address.replace("//", "//me:p%40ss@"))).text == "Hello."
        )
    assert server.headers["Authorization"] == basic("me:p@ss")


def test_an_admin_key_is_never_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin")
    with Recording() as server:
        ask(ServerModel("tiny", base_url=server.address))
    assert "sk-admin" not in str(server.headers)


def test_an_office_proxy_is_used_with_its_password(monkeypatch):
    with Recording() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address.replace("//", "//me:s%E2%82%ACcret@"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(ServerModel("tiny", base_url="http://models.example/v1?sig=a%2Bb%3D")).text == "Hello."
    assert proxy.path == "http://models.example/v1/chat/completions?sig=a%2Bb%3D"
    assert proxy.headers["Proxy-Authorization"] == basic("me:s€cret")


def test_a_proxy_that_is_down_is_explained(monkeypatch):
    with Recording() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
    with pytest.raises(ModelError, match="Could not connect"):
        ask(ServerModel("tiny", base_url="http://models.example/v1"))


def talk_to(answer, tls=None):
    async def respond(reader, writer):
        await reader.readuntil(b"}]")
        writer.write(answer)
        writer.close()

    async def talk():
        async with await asyncio.start_server(respond, "127.0.0.1", 0, ssl=tls) as server:
            address = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            model = ServerModel("tiny", base_url=address)
            try:
                return await model.complete(Request(HELLO))
            finally:
                await model.close()

    return asyncio.run(talk())


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"SSH-2.0-OpenSSH_9.2\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_a_server_that_hangs_up_or_babbles_is_explained(answer):
    with pytest.raises(ModelError, match="broke off"):
        talk_to(answer)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    body = says("Hello.").body
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    monkeypatch.setattr(server_module, "is_loopback", lambda host: False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(ModelError, match="Could not connect"):
        talk_to(answer, tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert talk_to(answer, tls).text == "Hello."


def test_a_model_that_moves_to_another_loop_leaves_nothing_to_complain_of(caplog):
    with StandIn("One.", "Two.") as server:
        model = ServerModel("tiny", base_url=server.url)
        assert [asyncio.run(model.complete(Request(HELLO))).text, ask(model).text] == ["One.", "Two."]
    gc.collect()
    assert "Unclosed" not in caplog.text


@pytest.mark.parametrize(
    "ending", ["", "del agent, session; import gc, time; [(time.sleep(0.1), gc.collect()) for _ in range(3)]"]
)
def test_a_program_that_never_closes_its_agent_prints_nothing(tmp_path, ending):
    (tmp_path / "agent.csv").write_text("name,action,instruction\nhello,chat,Greet them.\n", encoding="utf-8")
    with StandIn("Hello.") as server:
        code = (
            f"from autograms_sheet import load; agent = load('agent.csv', model='tiny', base_url='{server.url}');"
            f"session = agent.start(); print(session.reply); {ending}"
        )
        ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("Hello.\n", "")
