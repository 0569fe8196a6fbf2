import sys

import pytest
import truststore

from autograms_sheet.util.tls import tls_context


@pytest.mark.parametrize(
    ("platform", "chosen", "is_the_system_s"),
    [("darwin", "", True), ("win32", "", True), ("linux", "", False), ("darwin", "certificates", False)],
)
def test_the_system_s_certificates_are_used_where_python_lacks_them(
    monkeypatch, platform, chosen, is_the_system_s
):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", chosen)
    context = tls_context()
    assert (isinstance(context, truststore.SSLContext), context.check_hostname) == (is_the_system_s, True)
