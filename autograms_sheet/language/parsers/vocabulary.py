"""The few conversational words that no parsing library supplies."""

from typing import NamedTuple


def phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.split(",") if phrase.strip())


class Vocabulary(NamedTuple):
    yes: frozenset[str]
    no: frozenset[str]
    courtesies: frozenset[str]
    fillers: frozenset[str] = frozenset()  # articles and prepositions around a date, time or option
    conjunctions: frozenset[str] = frozenset()
    not_values: frozenset[str] = frozenset()  # words that mark a sentence, a doubt or a refusal


def _vocabulary(*groups: str) -> Vocabulary:
    return Vocabulary(*map(phrases, groups))


# These mean the same after any question. Others do not: "sounds good" is a no to "Anything else?".
PLAIN_YES = phrases("yes, y, yeah, yep, yup, yes please, sure, of course, absolutely, definitely")
PLAIN_NO = phrases("no, n, nope, nah, no thanks, no thank you, absolutely not, definitely not, better not")

ENGLISH = _vocabulary(
    f"{', '.join(PLAIN_YES)}, yea, aye, ok, okay, alright, all right, certainly, correct, that's right,"
    "that's correct, true, go ahead, please do, sounds good, sure thing, 👍",
    f"{', '.join(PLAIN_NO)}, no way, not at all, not really, of course not, certainly not, false, incorrect,"
    "👎",
    "please, pls, plz, thanks, thank you, thanks a lot, thank you very much, thx, cheers",
    "the, a, an, on, at, in, of, for",
    "and, &",
    "i, i'm, im, i'd, i'll, i've, my, me, we, we're, you, your, it, it's, its, that, that's, this, is, am,"
    "are, was, name, name's, call, not, don't, dont, can't, won't, never, nevermind, none, nothing,"
    "or, but, except, without, ok, okay, sure, want, need, like, can, do, does, have, agent, human,"
    "maybe, perhaps, dunno, idk, unsure, what, why, who, how, when, where, which, actually, sorry,"
    "wait, cancel, stop, quit, help, skip, back, change, make, instead, again, restart, hi, hello, hey, bye,"
    "goodbye, um, hmm, just, here, no, yes, nope, yeah, please, thanks, thank, later",
)

VOCABULARIES = {
    "de": _vocabulary(
        "ja, jawohl, klar, gerne, gern, genau, natürlich, richtig, stimmt, jep, sicher, na klar, in ordnung",
        "nein, nee, nö, auf keinen fall",
        "bitte, danke, vielen dank",
        "der, die, das, den, dem, am, um, im",
        "und",
        "ich, mein, ist, bin, nicht, kein, keine, oder, ohne, vielleicht, abbrechen, hilfe, hallo",
    ),
    "es": _vocabulary(
        "sí, si, claro, vale, por supuesto, de acuerdo, correcto, claro que sí, así es, exacto, está bien",
        "no, claro que no, para nada",
        "por favor, gracias, muchas gracias",
        "el, la, los, las, de, del, a, en",
        "y",
        "soy, mi, llamo, es, o, sin, quizás, quizá, vez, cancelar, ayuda, hola",
    ),
    "fr": _vocabulary(
        "oui, ouais, bien sûr, d'accord, volontiers, absolument, tout à fait, exactement, oui bien sûr",
        "non, pas du tout, absolument pas, bien sûr que non",
        "s'il vous plaît, s'il te plaît, s'il vous plait, svp, merci, merci beaucoup",
        "le, la, les, à, du, de",
        "et",
        "je, mon, c'est, suis, pas, ou, sans, peut-être, annuler, aide, bonjour",
    ),
    "it": _vocabulary(
        "sì, si, certo, va bene, certamente, d'accordo",
        "no, per niente",
        "per favore, grazie",
        "il, lo, la, le, di, alle",
        "e",
        "sono, mi, chiamo, è, non, o, senza, forse, annulla, aiuto, ciao",
    ),
    "nl": _vocabulary(
        "ja, jazeker, zeker, natuurlijk, prima, graag",
        "nee, neen",
        "alstublieft, alsjeblieft, bedankt, dank je, dank u",
        "de, het, op, om",
        "en",
        "ik, mijn, niet, geen, zonder, misschien, annuleren, hallo",
    ),
    "pt": _vocabulary(
        "sim, claro, com certeza, certo, claro que sim, isso, isso mesmo, pode ser",
        "não, nao, claro que não, de jeito nenhum",
        "por favor, obrigado, obrigada",
        "o, a, de, às, na, no, da, do, em, dia",
        "e",
        "eu, sou, meu, é, não, ou, sem, talvez, cancelar, ajuda, olá",
    ),
    "ar": _vocabulary(
        "نعم, أجل, أيوه, أيوا, أكيد, طبعا, بالتأكيد, حسنا, موافق, صحيح",
        "لا, كلا, لأ, أبدا, طبعا لا, بالتأكيد لا",
        "شكرا, شكرًا, شكراً, من فضلك, لو سمحت",
        "في, من",
        "و",
        "أنا, انا, اسمي, لا, ليس, أو, بدون, ربما, إلغاء, مساعدة, مرحبا",
    ),
    "hi": _vocabulary(
        "हाँ, हा, जी हाँ, हाँ जी, ठीक है, बिल्कुल, ज़रूर, सही, haan, ji haan",
        "नहीं, नही, ना, जी नहीं, नहीं जी, बिल्कुल नहीं, nahi, nahin",
        "कृपया, धन्यवाद, शुक्रिया",
        "को",
        "और",
        "मैं, मेरा, नाम, है, हूँ, नहीं, या, बिना, शायद, रद्द, मदद, नमस्ते",
    ),
    "da": _vocabulary("ja", "nej", "tak", "", "og"),
    "ja": _vocabulary("はい", "いいえ", ""),
    "nb": _vocabulary("ja", "nei", "takk", "", "og"),
    "pl": _vocabulary("tak", "nie", "proszę, dziękuję"),
    "ru": _vocabulary("да, конечно", "нет", "пожалуйста, спасибо"),
    "sv": _vocabulary("ja", "nej", "tack", "", "och"),
    "tr": _vocabulary("evet", "hayır", "lütfen, teşekkürler"),
    "uk": _vocabulary("так", "ні", "будь ласка, дякую"),
    "zh": _vocabulary(
        "是, 是的, 对, 对的, 對, 好, 好的, 好啊, 可以, 行, 要, 有, 当然, 没错, 确认",
        "不, 不是, 不要, 不对, 不對, 不用, 不用了, 不行, 不可以, 没有, 沒有, 否",
        "谢谢, 謝謝",
    ),
}
VOCABULARIES["no"] = VOCABULARIES["nb"]
