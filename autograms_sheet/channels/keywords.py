"""Messages that mean the same whatever the sheet says."""

import re
from unicodedata import normalize

_STOP = {"stop", "stop all", "stopall", "stop promotions", "unsubscribe", "opt out", "optout"}
# Carriers block a number that sends one of these. Elsewhere "cancel" is an ordinary answer.
_STOP_BY_SMS = {"cancel", "end", "quit", "revoke", "arret", "arrêt"}
_START = {"start", "unstop"}
_GREETINGS = {
    *("hi", "hello", "hey", "hiya", "hi there", "hello there", "hey there", "start", "begin"),
    *("good morning", "good afternoon", "good evening", "hola", "bonjour", "hallo", "ciao", "olá", "你好"),
}


def _bare(text: str) -> str:
    return " ".join(re.findall(r"\w+", normalize("NFKC", text).casefold()))


def says_stop(text: str, channel: str) -> bool:
    return _bare(text) in _STOP or (channel == "sms" and _bare(text) in _STOP_BY_SMS)


def says_start(text: str) -> bool:
    return _bare(text) in _START


def is_greeting(text: str) -> bool:
    return _bare(text) in _GREETINGS
