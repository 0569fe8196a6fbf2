"""The chat in Firefox, behind nginx with HTTPS, set up as docs/programmers/deploying.md says."""

import os
import random
import re
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from tests.server.browsing import AXE, FIND_BARRIERS
from tests.server.conftest import until
from tests.server.sheets import REPAIRS, WRITER

Marionette = pytest.importorskip("marionette_driver.marionette").Marionette
MANUAL = Path(__file__).parents[2] / "docs" / "programmers" / "deploying.md"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def behind_nginx(tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs nginx")
    openssl, running = shutil.which("openssl") or pytest.skip("needs OpenSSL"), []

    def start(served):
        new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert"
        subprocess.run([openssl, *new_key.split()], cwd=tmp_path, check=True, capture_output=True)
        location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
        folders = "".join(
            f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        port = free_port()
        (tmp_path / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{}}
            http {{ access_log off; {folders} server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate cert; ssl_certificate_key key;
                {location.replace("http://127.0.0.1:8000", served.url)}
            }} }}""")
        running.append(subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))
        until(lambda: is_listening(port))
        return f"https://localhost:{port}/"

    yield start
    for each in running:
        each.terminate()
        each.wait()


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def resize(self, width, height):
        """The page alone, since a window cannot be as narrow as a phone."""
        with self.driver.using_context("chrome"):
            self.driver.execute_script(
                f"gBrowser.tabpanels.style.cssText = 'max-width: {width}px; max-height: {height}px'"
            )

    def find(self, selector, using="css selector"):
        return until(lambda: self.driver.find_elements(using, selector))[0]

    def press(self, text):
        self.find(f"//*[self::button or self::label][.='{text}'][not(@aria-disabled)]", "xpath").click()

    def shows(self, text):
        until(
            lambda: (
                text in self.run("return [...document.querySelectorAll('.bubble')].at(-1)?.innerText ?? ''")
            )
        )

    def check(self, name):
        assert self.run(f"{AXE}; return {FIND_BARRIERS}") == []
        assert self.run("return document.documentElement.scrollWidth - innerWidth") == 0
        if folder := os.environ.get("SCREENSHOTS"):
            Path(folder, f"firefox-{name}.png").write_bytes(self.driver.screenshot(format="binary"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs Firefox")
    folder = tmp_path_factory.mktemp("firefox")
    # A touch screen, and no mouse.
    preferences = {"ui.primaryPointerCapabilities": 1, "ui.allPointerCapabilities": 1}
    options = {
        "bin": program,
        "port": free_port(),
        "workspace": str(folder),
        "gecko_log": str(folder / "log"),
    }
    driver = Marionette(
        headless=True, app_args=["--remote-allow-system-access"], prefs=preferences, **options
    )
    driver.start_session({"acceptInsecureCerts": True})
    yield Firefox(driver)
    driver.quit(in_app=False)
    driver.cleanup()


def test_a_form_and_a_large_photo_at_a_phone_s_size(serve, behind_nginx, firefox, tmp_path):
    served = serve(REPAIRS, public=True, hosts=["localhost"])
    firefox.resize(375, 667)
    firefox.driver.navigate(behind_nginx(served))
    firefox.press("A tap")
    assert firefox.find(".bubble strong").text == "Welcome."
    assert firefox.run("return innerWidth") == 375
    firefox.check("several")
    firefox.press("Done")
    firefox.press("4")
    firefox.find("[type=date]").send_keys("2031-03-04")
    firefox.check("date")
    firefox.press("Done")
    firefox.find("[type=time]").send_keys("15:30")
    firefox.press("Done")
    firefox.press("Skip")
    firefox.find(".camera")
    # Noise, so that even when it is redrawn it is more than nginx takes unless told to.
    (tmp_path / "leak.bmp").write_bytes(noise(2400, 1800))
    firefox.find("[type=file]").send_keys(str(tmp_path / "leak.bmp"))
    firefox.shows("Booked: A tap, urgency 4, on 2031-03-04 at 15.30.")
    until(lambda: firefox.run("return document.querySelector('.thumbnail img')?.naturalWidth") == 2048)
    firefox.check("photo")
    assert len(served.visitor.get(firefox.find(".thumbnail").get_attribute("href")).content) > 1 << 20


def noise(width, height):
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + width * height * 3, 54, 40, width, height, 1, 24)
    return header + random.Random(1).randbytes(width * height * 3)


def test_a_reply_streams_and_a_draft_outlasts_a_reload(serve, behind_nginx, firefox):
    served = serve(WRITER, public=True, hosts=["localhost"])
    firefox.resize(1200, 600)
    firefox.driver.navigate(behind_nginx(served))
    firefox.shows("Hello.")
    firefox.find(".send[aria-disabled=false]")
    firefox.find("textarea").send_keys("slow\ue007and then")
    firefox.shows("You said")
    served.parrot.is_stalling = False
    firefox.shows("You said slow")
    firefox.driver.refresh()
    firefox.shows("You said slow")
    assert firefox.find("textarea").get_property("value") == "and then"
    firefox.check("desktop")
