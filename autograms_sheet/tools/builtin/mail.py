"""Email over SMTP. The server and the sender come from the environment, never from a sheet."""

import os
import re
import smtplib
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from autograms_sheet.tools.failures import InDoubt, ToolFailed
from autograms_sheet.util.hosts import is_loopback
from autograms_sheet.util.tls import tls_context

_ENCRYPTED_PORT = 465
_MICROSOFT_TAKES_NO_PASSWORD = re.compile(
    r"SmtpClientAuthentication is disabled|basic authentication is (disabled|not supported)"
    r"|security defaults",
    re.IGNORECASE,
)


def _message(sender: str, to: str, subject: str, body: str) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"] = sender, to
    # Mail programs decode =?…?= in a header, and Python would do so here, line breaks and all.
    message["Subject"] = " ".join(subject.split()).replace("=?", "= ?")
    message["Date"], message["Message-ID"] = (
        formatdate(localtime=True),
        make_msgid(domain="autograms.invalid"),
    )
    message.set_content(body, cte="quoted-printable")
    return message


def _log_in(server: smtplib.SMTP, host: str, user: str) -> None:
    server.ehlo()
    if (
        not isinstance(server, smtplib.SMTP_SSL)
        and not is_loopback(host)
        and (user or server.has_extn("starttls"))
    ):
        server.starttls(context=tls_context())
        server.ehlo()
    if user:
        server.login(user, os.environ.get("SMTP_PASSWORD", ""))


def _connect(host: str, port: int, seconds: float) -> smtplib.SMTP:
    if port == _ENCRYPTED_PORT:
        return smtplib.SMTP_SSL(host, port, timeout=seconds, context=tls_context())
    return smtplib.SMTP(host, port, timeout=seconds)


def _refused_login(host: str, error: smtplib.SMTPAuthenticationError) -> ToolFailed:
    said = error.smtp_error
    said = said.decode("utf-8", "replace") if isinstance(said, bytes) else said
    advice = (
        "Microsoft 365 takes no password for this mailbox. Ask your administrator to allow Authenticated "
        "SMTP with a password for it, or use another mail server."
        if _MICROSOFT_TAKES_NO_PASSWORD.search(said)
        else "Check SMTP_USER and SMTP_PASSWORD."
    )
    return ToolFailed(f"{host} refused the login. {advice} The server said: {error.smtp_code} {said}")


def mail_settings() -> tuple[str, str, str, str]:
    """The host, port, user and sender."""
    host, port, user = (os.environ.get(f"SMTP_{name}", "").strip() for name in ("HOST", "PORT", "USER"))
    sender = os.environ.get("SMTP_FROM") or user
    if not host or not sender or not (port or "0").isdecimal():
        raise ToolFailed(
            "Email is not set up. Set the environment variables SMTP_HOST and SMTP_FROM, and SMTP_PORT, "
            "SMTP_USER and SMTP_PASSWORD if the mail server needs them."
        )
    return host, port, user, sender


def send_email(seconds: float, to: str, subject: str, body: str) -> str:
    host, port, user, sender = mail_settings()
    is_sending = False
    try:
        message = _message(sender, to, subject, body)
        with closing(_connect(host, int(port or 587), seconds)) as server:
            _log_in(server, host, user)
            is_sending = True
            server.send_message(message, to_addrs=[to])
            with suppress(OSError):
                server.quit()
    except smtplib.SMTPAuthenticationError as error:
        raise _refused_login(host, error) from None
    except (OSError, ValueError, OverflowError) as error:
        if is_sending and isinstance(error, smtplib.SMTPServerDisconnected):
            raise InDoubt(f"{host} broke off while the email was being sent.") from None
        raise ToolFailed(f"The email could not be sent through {host}: {error}") from None
    return f"Sent to {to}"
