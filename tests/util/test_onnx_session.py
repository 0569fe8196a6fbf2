import os
import subprocess
import sys

STAND_IN = """
import os
from unittest.mock import Mock

print(os.environ.get("ORT_DISABLE_TELEMETRY"))
disable_telemetry_events = lambda: print("disabled")
InferenceSession = lambda *arguments, **options: print("opened")
SessionOptions = Mock()
"""


def test_telemetry_is_off_before_onnxruntime_starts_whatever_the_environment_says(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN, encoding="ascii")
    code = "from autograms_sheet.util.onnx_session import open_session; open_session(b'')"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.stdout.split() == ["1", "disabled", "opened"], ran.stderr
