"""Talk about the conversation, as plain commands. They are phrases, so any language can have them."""

from functools import lru_cache

from autograms_sheet.language.parsers.option_words import unaccented
from autograms_sheet.phrases import Phrases, current, marked
from autograms_sheet.tasks.classify.wording import plain
from autograms_sheet.understanding.encoding import Act

# One word gives the network little to go by. After "Hello." it gives "First" 89% as a wish to start over,
# and "pardon" under 30% as a wish to hear it again. So these are listed in English too.
_COMMANDS: dict[str, Act] = {
    marked("go back / undo"): "back",
    marked("repeat / pardon"): "repeat",
    marked("stop / quit"): "stop",
    marked("start over"): "restart",
    marked("skip"): "skip",
    marked("wait"): "wait",
    marked("why"): "why",
}
_LONGEST = 300
_COURTESY = marked("please")


def _key(text: str) -> str:
    return unaccented(plain(text)).strip("؟। ").replace("،", "").replace(",", "")


@lru_cache(maxsize=32)
def _acts(phrases: Phrases) -> dict[str, Act]:
    """English is always understood."""
    found = {_key(each): act for words, act in _COMMANDS.items() for each in words.split("/")}
    own = {_key(each): act for words, act in _COMMANDS.items() for each in phrases(words).split("/")}
    polite = [_key(each) for each in phrases(_COURTESY).split("/")] if phrases.by_english else []
    for said, act in own.items():
        for joined in (
            gap.join(pair) for word in polite for pair in ((word, said), (said, word)) for gap in (" ", "")
        ):
            found[joined] = act
    return found | own | {_key(phrases("Skip")): "skip", _key(phrases("Go back")): "back"}


def command_in(message: str) -> Act | None:
    return _acts(current()).get(_key(message)) if len(message) <= _LONGEST else None
