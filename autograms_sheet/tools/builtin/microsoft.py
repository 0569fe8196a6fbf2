"""Signs in to Microsoft 365 as an app, since its mail server takes no password by default."""

import os
from urllib.parse import quote, urlsplit

import httpx2

from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.util.hosts import is_loopback

ORIGIN = "https://login.microsoftonline.com"
VARIABLES = ("SMTP_TENANT_ID", "SMTP_CLIENT_ID", "SMTP_CLIENT_SECRET")


def access_token(seconds: float) -> str | None:
    """None unless the environment names an app."""
    tenant, client, secret = values = [os.environ.get(name, "").strip() for name in VARIABLES]
    if not any(values):
        return None
    if missing := [name for name, value in zip(VARIABLES, values, strict=True) if not value]:
        raise ToolFailed(f"To sign in to Microsoft 365 as an app, also set {' and '.join(missing)}.")
    form = {
        "grant_type": "client_credentials",
        "client_id": client,
        "client_secret": secret,
        "scope": "https://outlook.office365.com/.default",
    }
    url = f"{ORIGIN}/{quote(tenant, safe='')}/oauth2/v2.0/token"
    may_use_proxy = not is_loopback(urlsplit(url).hostname or "")
    try:
        answer = dict(httpx2.post(url, data=form, timeout=seconds, trust_env=may_use_proxy).json())
    except (httpx2.HTTPError, ValueError, TypeError) as error:
        raise ToolFailed(f"Microsoft's sign-in service did not answer ({error}). Try again.") from None
    if not isinstance(token := answer.get("access_token"), str):
        raise ToolFailed(
            f"Microsoft refused the app. Check {', '.join(VARIABLES)}. "
            f"It said: {answer.get('error_description', 'nothing more')}"
        )
    return token
