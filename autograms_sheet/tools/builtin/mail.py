"""Email over SMTP. The server and the sender come from the environment, never from a sheet."""

import os
import re
import smtplib
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from autograms_sheet.tools.builtin.microsoft import access_token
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


def _log_in(server: smtplib.SMTP, host: str, user: str, token: str | None) -> None:
    server.ehlo()
    if (
        not isinstance(server, smtplib.SMTP_SSL)
        and not is_loopback(host)
        and (user or token or server.has_extn("starttls"))
    ):
        server.starttls(context=tls_context())
        server.ehlo()
    if token:
        # A second challenge carries an error, and wants an empty answer.
        proofs = iter([f"user={user}\1auth=Bearer {token}\1\1"])
        server.auth("XOAUTH2", lambda challenge=None: next(proofs, ""), initial_response_ok=False)
    elif user:
        server.login(user, os.environ.get("SMTP_PASSWORD", ""))


def _connect(host: str, port: int, seconds: float) -> smtplib.SMTP:
    if port == _ENCRYPTED_PORT:
        return smtplib.SMTP_SSL(host, port, timeout=seconds, context=tls_context())
    return smtplib.SMTP(host, port, timeout=seconds)


def _refused_login(host: str, error: smtplib.SMTPAuthenticationError, *, as_app: bool) -> ToolFailed:
    said = error.smtp_error
    said = said.decode("utf-8", "replace") if isinstance(said, bytes) else said
    if as_app:
        advice = "Ask your administrator to let the app use this mailbox, with Authenticated SMTP."
    elif _MICROSOFT_TAKES_NO_PASSWORD.search(said):
        advice = (
            "Microsoft 365 takes no password for this mailbox. Ask your administrator for an app to sign in "
            "as, and set SMTP_TENANT_ID, SMTP_CLIENT_ID and SMTP_CLIENT_SECRET."
        )
    else:
        advice = "Check SMTP_USER and SMTP_PASSWORD."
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
    is_sending, token = False, access_token(seconds)
    try:
        message = _message(sender, to, subject, body)
        with closing(_connect(host, int(port or 587), seconds)) as server:
            _log_in(server, host, (user or parseaddr(sender)[1]) if token else user, token)
            is_sending = True
            server.send_message(message, to_addrs=[to])
            with suppress(OSError):
                server.quit()
    except smtplib.SMTPAuthenticationError as error:
        raise _refused_login(host, error, as_app=bool(token)) from None
    except (OSError, ValueError, OverflowError) as error:
        if is_sending and isinstance(error, smtplib.SMTPServerDisconnected):
            raise InDoubt(f"{host} broke off while the email was being sent.") from None
        raise ToolFailed(f"The email could not be sent through {host}: {error}") from None
    return f"Sent to {to}"
