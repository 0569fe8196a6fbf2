"""Tells a text's language from its script and its small words. With no clear sign, it does not say."""

import re
from collections.abc import Collection

from autograms_sheet.phrases.catalogue import base_of

_LONGEST_READ = 4000
# By the languages that use each, commonest first. Japanese has Chinese characters too, so it comes before.
_SCRIPTS = {
    "ja": "\u3040-\u30ff",
    "zh ja": "\u4e00-\u9fff",
    "ar fa ur": "\u0620-\u06d3",
    "hi mr ne": "\u0900-\u097f",
    "ru uk bg": "\u0400-\u04ff",
    "bn": "\u0980-\u09ff",
    "el": "\u0370-\u03ff",
    "he": "\u05d0-\u05ea",
    "ko": "\uac00-\ud7af",
    "th": "\u0e00-\u0e7f",
}
# None of these is English too, as "soy" is, or part of a name, as "de la" is.
_WORDS = {
    "en": """the and is are you your what which when where how who would like please have has want need with
        for this that my it to of not yes hello hi thanks thank can we be many much english welcome i'm i'd
        wants asks tell about our at on in an or name day time""",
    "es": """hola quiero quisiera necesito tengo gracias buenos buenas días tardes español qué cuál cuándo
        cómo cuántos cuántas dónde usted una es está llamo por favor para que sí y quiere
        puedo puede pero muy estoy ayuda tu un en se nombre desea bienvenido ¿ ¡""",
    "fr": """bonjour bonsoir salut merci je j'ai voudrais veux suis vous votre nous est c'est une les
        avec pas quel quelle combien où oui français et m'appelle besoin s'il plaît veut dans
        que un en nom êtes avez bienvenue""",
    "de": """hallo guten danke bitte ich möchte brauche habe sie ihr ihre ist sind ein eine einen
        und nicht mit für wie welche wann wo ja nein deutsch mein meine heiße kann wir viele in an name
        willkommen möchten""",
    "pt": """olá oi bom boa obrigado obrigada quero gostaria preciso tenho você seu sua uma os é não
        para por favor que qual quando quantos quantas onde português meu minha sou chamo estou está
        posso quer ajuda em se nome deseja""",
    "it": """ciao buongiorno grazie vorrei voglio sono è che una un gli quale quando quanti
        dove italiano mio chiamo bisogno vuole sì posso tuo nome in""",
    "nl": """hallo goedemorgen bedankt ik graag heb uw je is een het en niet voor hoe welke
        wanneer waar hoeveel ja nee nederlands mijn naam in""",
}
_SETS = {language: frozenset(words.split()) for language, words in _WORDS.items()}


def guess_language(text: str, among: Collection[str] = ()) -> str | None:
    """One of `among`, if that is given. English that only quotes another language is English."""
    text, bases = text[:_LONGEST_READ].lower().replace("’", "'"), {base_of(each): each for each in among}
    words = re.findall(r"[¿¡]|[^\W\d]+(?:'[^\W\d]+)?", re.sub(r"\S*[@\d/_]\S*", " ", text))
    counts = {each: sum(word in own for word in words) for each, own in _SETS.items()}
    latin = 0 if text.isascii() else len(re.findall("[a-z]", text))
    for languages, letters in () if text.isascii() else _SCRIPTS.items():
        # A word takes fewer letters in some scripts, and Latin ones turn up in names and addresses.
        if len(re.findall(f"[{letters}]", text)) > max(latin / 3, 10 * counts["en"]):
            found = (bases.get(each, each) for each in languages.split() if each in bases or not among)
            return next(found, None)
    if counts["en"] > 1:
        counts["en"] *= 2
    most = max(counts.values())
    leaders = [each for each, count in counts.items() if count == most and (each in bases or not among)]
    if not most or len(leaders) != 1:
        return None
    # With all languages to choose from, a borrowed word or two is not enough.
    is_clear = (
        among or leaders[0] == "en" or (len(_SETS[leaders[0]] & {*words}) > 1 and 8 * most > len(words))
    )
    return bases.get(leaders[0], leaders[0]) if is_clear else None
