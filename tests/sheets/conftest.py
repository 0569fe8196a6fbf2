import shutil
import subprocess

import pytest


@pytest.fixture
def xlsx(tmp_path):
    return tmp_path / "agent.xlsx"


@pytest.fixture
def text_file(tmp_path):
    def write(text, name="Flow.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    program = shutil.which("soffice")
    if not program:
        pytest.skip("LibreOffice is not installed")
    profile = tmp_path_factory.mktemp("profile").as_uri()

    def convert(path, to, *others):
        folder = path.parent / "converted"
        command = [program, "--headless", f"-env:UserInstallation={profile}", "--convert-to", to]
        command += ["--outdir", folder, path, *others]
        subprocess.run(command, check=True, capture_output=True, timeout=180)
        return folder / f"{path.stem}.{to.partition(':')[0]}"

    return convert
