"""Results and refusals as HTTP responses."""

import json

from starlette.responses import Response

from autograms_sheet.channels.refusal import Refusal


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """With ASCII escapes, which can carry any text that a variable holds."""
    return Response(json.dumps(value), status, headers, "application/json")


def refusal_response(refusal: Refusal) -> Response:
    # OpenAI's clients would otherwise repeat any request that gives 409 or 500.
    may_pass = refusal.status in (429, 503)
    headers = {"Retry-After": str(refusal.retry_after)} if may_pass else {"X-Should-Retry": "false"}
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return json_response(refusal.body, refusal.status, headers)
