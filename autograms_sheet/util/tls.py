"""The certificates that this computer trusts."""

import os
import ssl
import sys


def tls_context() -> ssl.SSLContext:
    """For the standard library's clients. On macOS, python.org's Python comes with no certificates, and on
    Windows it sees only those that the system happens to have fetched already.
    """
    is_chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if is_chosen or sys.platform not in ("darwin", "win32"):
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
