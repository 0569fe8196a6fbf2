"""Wording for which likeness in meaning misleads: "don't cancel" is very like "wants to cancel".

A false alarm costs one request to the language model, and a miss takes a wrong branch, so the lists err on
the side of alarm. Text is passed in its `plain` form.
"""

import re


def _any_of(phrases: str) -> re.Pattern[str]:
    """Matches any of the comma-separated patterns as whole words."""
    return re.compile(r"\b(?:" + "|".join(phrase.strip() for phrase in phrases.split(",")) + r")\b")


_NOT = (
    r"(?:\w+n't|not|never|cannot|(?:do|does|did|is|was|are|were|has|have|had|ca|wo|would|should|could|ai)nt)"
)
_NEGATION = _any_of(f"{_NOT}, no, nope, nah, none, nothing, neither, nor, without, hardly, unable, non")
# "It hasn't arrived" and "I can't log in" report trouble; they turn nothing down.
_TROUBLE = re.compile(
    rf"\b{_NOT} "
    r"(?:(?:i|it|my \w+|been|being|be|yet|even|able|seem|seems|to) )*"
    r"(work|arriv|receiv|show|appear|go(?:ne|ing)? through|see\b|find|recogni[sz]|remember|access|log|"
    r"got|get\b|accept|let|allow|complet|posted|updat(?:ed|ing))\w*"
)
# So does "why isn't my card working?", whatever its verb.
_WHY_NOT = re.compile(rf"\b(?:why|how come) (?!not\b|don'?t (?:you|we)\b)(?:\w+ ){{0,4}}?{_NOT}\b")
_COMPLAINT = _any_of(
    "trouble, problems?, issues?, error, wrong, unknown, strange, missing, fail\\w*, where, why"
)
_REFUSAL = _any_of(
    rf"""(?:{_NOT}|no)(?: \w+)? (?:want|wanna|need|wish|interest|care|bother|look|ask|try|plan|mean|like)\w*,
    (?<!i )(?<!we )(?:don'?t|do not), ^no, never ?mind, nvm, forget (?:it|that|about), scratch that,
    changed? (?:my|our|of) (?:mind|heart), second thoughts?, instead, rather, prefer, except,
    (?:anything|everything) but, other than, keep(?:ing)?(?! \w+ing\b), stay(?:ing)?(?! in| at),
    leave (?:it|my|the|things), avoid\w*, refus\w+, refrain, against, hate, skip, pass on, hold off, wait,
    last thing, out of the question, (?:see|find) (?:why|myself|(?:the|a|any) (?:point|need|reason)),
    elsewhere, \w+where else, unnecessary, already (?:\w+ed|did|done|have|got),
    (?:was|were) (?:going|about|planning) to, (?:i|we) used to, almost, nearly, kidding, joking, as if,
    why would, by mistake, accident\w*, ignore, disregard, wanted .* but,
    (?:i'm|i am|we're|we are) (?:good|fine|ok|okay|all set), enough"""
)
_DOUBT = _any_of(
    r"""maybe, perhaps, possibly, probably, might, may(?! i\b| \d), (?:not|n't)(?: \w+)? (?:sure|certain),
    don'?t know (?:if|yet), don'?t think, unsure, uncertain, undecided, unlikely, doubt\w*, dunno, idk,
    h+m+, depends, whether, unless, suppos\w+, guess, hypothetical\w*, torn, on the fence, tempted,
    two minds, think(?:ing)? (?:about|of|it over), consider\w*, debating, decid\w+, hesita\w+,
    (?:i|we) should, (?:i|we) could, only if, in case, later, some ?day, one day, eventually, some point"""
)
# "Never mind, cancel it" drops what went before, and means what comes after.
_DISMISSAL = re.compile(
    r"^(?:never ?mind|nvm|forget it|scratch that) (?=(?:just|please|i|we|let's|can|cancel|stop)\b)"
)
_SUPPOSING = _any_of("should (?:i|we), if (?:i|we)(?! (?:can|have|want|need|forg[eo]t)), what if")
# These want a fact. They have the words of doubt, but leave nothing undecided.
_WONDERING = _any_of(
    r"""(?:what|when|where|which|who|how)(?: \w+)? should (?:i|we),
    (?:not|n't)(?: \w+)? sure (?:why|how|where)(?! (?:i|we)(?:'d| would| should| feel))"""
)
# Each kind is close in meaning to the thing that it undoes: "cancel my booking" to "wants to book".
_UNDOING = (
    _any_of(
        r"""cancel\w*, call(?:ed)? (?:\w+ )?off, stop, undo, remove, delete, erase, close, end, terminate,
        quit, drop, rid, unsubscribe, opt out, deactivate, disable, disconnect, turn off, ann?ul\w+,
        storn\w+, absag\w+, kündig\w+, résili\w+, disd\w+, desmarc\w+, afzeg\w+, opzeg\w+"""
    ),
    _any_of(
        r"""change, reschedul\w+, postpone, move (?:it|my|our|the), amend, modify, edit, update, reset,
        switch, rename, cambiar\w*, modifi\w+, changer, ändern, verschieben, spostare, alterar, mudar,
        wijzigen, verzetten"""
    ),
)
_ENQUIRY = re.compile(
    r"(?:what|when|why|how (?:much|long|late)|is there|are there|do you|will i|would i|did)\b"
    r"(?!.*\b(?:way|steps|need) to\b)"
)

_CLOSED = _any_of("do, does, did, are, is, was, were, have, has, would, will, shall, should, can, could")

_OPEN = _any_of("what, when, where, why, how(?! about), who, which")

_SUBJECT = re.compile(
    r"^(?:if |when )?(?:the )?(?:user|customer|caller|client|candidate|student|patient|they) "
)
_JUDGEMENT = _any_of(
    r"""^yes, ^no, ^not, ^true, ^false, ^ok, ^okay, (?:in)?correct\w*, (?:right|wrong)$,
    (?:right|wrong) answer, answer\w*, repl(?:y|ies), respon(?:se|ds), ^(?:the )?message, (?:dis)?agrees?,
    ^accepts?, ^declines?, ^confirms?, ^consents?, ^denies, ^approves?, ^rejects?, ^refuses?,
    ^(?:dis)?likes?, ^understands?, ^knows?, ^explains?, ^gives?, ^provides?, ^describes?, ^meets?, ^can,
    ^will, ^lives, willing, ^is (?:able|available), seems?, sounds?, feels?, angry, upset, annoyed,
    frustrated, rude, abusive, (?:im)?polite, (?:un)?happy, (?:dis|un)?satisfied, confused, unsure, maybe,
    interested, ready, urgent, positive, negative, vague, (?:un)?qualified, (?:in)?eligible, experienced?,
    (?:more|less|fewer|older|younger|longer) than, at (?:least|most), (?<!-)\d+, off.topic, unrelated,
    (?:any|some)thing else, ^(?:is|are) \w+$, (?:n't|not|no longer) (?:want|need|wish|like|have)\w*,
    ^has no, (?:says|means) (?:yes|no), not sure, works(?! for), worked, fixed, (?:re)?solved,
    (?<!not )(?<!n't )(?:received|arrived|found)"""
)
_PASS = _any_of(
    r"""correct(?:ly)?, (?:is|was|it) right$, (?:right|good) answer,
    corre[ct]?t[aoe](?:mente?)?, richtige?, korrekte?, juiste?, giust[ao]"""
)
_FAIL = _any_of(
    r"""incorrect(?:ly)?, wrong$, (?:wrong|bad) answer, incorre[ct]?t[aoe](?:mente?)?, equivocad[ao],
    falsche?, onjuiste?, fout, fausse$, sbagliat[ao], errat[ao], errad[ao]"""
)
_REQUEST = re.compile(r"(?:wants|asks|needs|requests|would like|says|reports|has)\b")
_REPORT = _any_of("says, reports, was, were, got")
_ASKING = _any_of(
    r"""^(?:what|when|where|why|how|who|which|is|are|do|does)(?:'s)?, (?:can|could|may|would) (?:i|we|you),
    please, (?:i|we) (?:want|need|would like), (?:i|we)'d like, let me, (?:get|tell|give|put) me"""
)
_BROAD = _any_of(
    r"problems?, issues?, trouble, (?:a question|questions)(?! about), anything, other, complain\w*, help$"
)
_POINTS_BACK = _any_of(
    r"""yes, yeah, yep, ok, okay, sure, please, fine, great, sounds, let's, go ahead, it, it's,
    that(?! (?:the|an?|i|we|you|he|she|they|my|our|your|his|her|their)\b), (?:this|these)$, those, them, one,
    the (?:first|second|last|former|latter), both"""
)

# The multilingual model reads fifty languages, but a refusal can only be ruled out in those listed here.
_PLAIN_REQUEST_ABROAD = _any_of(
    r"""quiero, quisiera, necesito, puedo, dónde, cuándo, cuánto, cuál, cómo, qué, ich, wann, welche, je,
    j'ai, j'aimerais, où, quand, quels?, quelles?, combien, voglio, vorrei, posso, quando, quanto, quero,
    gostaria, preciso, onde, ik, waar, wanneer, hoeveel"""
)
_CAUTION_ABROAD = _any_of(
    r"""ni, nunca, jamás, tampoco, nada, ning[uú]n\w*, sin, quizás?, tal vez, a lo mejor, acaso, puede que,
    si, dud\w+, pensando, mantener, conservar, prefiero, vez de, lugar de, evitar, pero, ya, debería,
    nicht\w*, kein\w*, nein, nie, niemals, ohne, vielleicht, eventuell, ob, falls, wenn, unsicher,
    überleg\w+, behalten, lieber, \w*statt, doch, aber, soll\w*, ne, n'\w+, pas, jamais, aucune?, rien,
    sans, peut.[êe]tre, éventuellement, j'hésite, demande, garder, plutôt, lieu de, éviter, mais, déjà, mai,
    nessun\w*, niente, senza, forse, magari, se, indecis\w, mantenere, tenere, invece, evitare, ma, già,
    n[ãa]o, nem, nenhum\w*, sem, talvez, dúvida, manter, prefiro, mas, já, niet\w*, geen, nee, nooit,
    zonder, misschien, wellicht, twijfel\w*, (?:be)?houden, liever, plaats van, maar"""
)

# The languages above need no more than Latin-1, so an accent alone, as in "soy María", shows nothing.
_OTHER_ALPHABET = re.compile(r"[^\W\d_\x00-\xff]")
_LATIN_NAME = re.compile(r"[a-z\xe0-\u024f-]+(?: [a-z\xe0-\u024f-]+)?")


def topic_of(condition: str) -> str:
    """The condition without "the user", which makes all conditions look alike."""
    return _SUBJECT.sub("", condition)


def is_judgement(condition: str) -> bool:
    """Whether the condition turns on something other than what the message is about."""
    return bool(_JUDGEMENT.search(topic_of(condition))) or is_verdict(condition)


def is_verdict(condition: str) -> bool:
    """Whether the condition marks an answer."""
    return bool(_PASS.search(condition) or _FAIL.search(condition))


def is_pass(verdict: str) -> bool:
    return bool(_PASS.search(verdict)) and not is_negative(verdict)


def is_specific_condition(condition: str) -> bool:
    """Whether a message that meets the condition is bound to be somewhat like it."""
    return bool(_REQUEST.match(topic_of(condition))) and not _BROAD.search(condition)


def is_closed_question(text: str) -> bool:
    """Whether the text ends by asking for a yes or a no."""
    last = re.split(r"[.!?] ", text)[-1]
    return bool(_CLOSED.match(last)) and " or " not in last


def invites_a_request(text: str) -> bool:
    """Whether the text ends like "How can I help?" or "Anything else?", so that a topic is no "yes"."""
    last = re.split(r"[.!?] ", text)[-1]
    return "anything else" in last or bool(
        _OPEN.match(last) and re.search(r"\bhelp|\bdo for\b|\bassist", last)
    )


def is_asking(message: str) -> bool:
    """Whether the message asks or requests something, and so is more than an answer."""
    return bool(_ASKING.search(message))


def is_about_a_question(condition: str) -> bool:
    return bool(
        re.match(r"asks (?:a question )?(?:about|what|when|where|how|which|who|why) ", topic_of(condition))
    )


def points_back(message: str) -> bool:
    return bool(_POINTS_BACK.search(message))


def stands_alone(message: str) -> bool:
    """Whether the message can be understood without what the agent said before it."""
    return len(message.split()) >= (4 if _OPEN.match(message) else 5) and not points_back(message)


def states_a_need(message: str) -> bool:
    """Whether the message is a request or a report of trouble, however short, such as "I need a refund"."""
    is_need = len(message.split()) >= 4 and (is_asking(message) or bool(_TROUBLE.search(message)))
    return is_need and not points_back(message) and not _denies(message)


def refuses_or_doubts(message: str) -> bool:
    return holds_back(message) or supposes(message)


def holds_back(message: str) -> bool:
    return bool(_REFUSAL.search(_DISMISSAL.sub("", message)) or _DOUBT.search(_WONDERING.sub("", message)))


def backs_out(message: str) -> bool:
    return holds_back(message) or bool(_UNDOING[0].search(message))


def supposes(message: str) -> bool:
    """Whether the message asks "should I?" or "what if?", which wants advice and decides nothing."""
    return bool(_SUPPOSING.search(_WONDERING.sub("", message)))


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(_DISMISSAL.sub("", text)))


def may_turn_down(message: str) -> bool:
    """Whether the message may refuse or doubt something, in any language."""
    is_foreign = bool(_CAUTION_ABROAD.search(message)) or (
        bool(_OTHER_ALPHABET.search(message)) and not _LATIN_NAME.fullmatch(message)
    )
    return is_foreign or refuses_or_doubts(message) or _denies(message)


def _denies(message: str) -> bool:
    """Whether the message has a negative that is more than a report of trouble."""
    return is_negative(_WONDERING.sub("", _WHY_NOT.sub("", _TROUBLE.sub("", message))))


def is_plain_abroad(message: str) -> bool:
    """Whether the message is a plain request in a language, besides English, whose refusals are known."""
    return bool(_PLAIN_REQUEST_ABROAD.search(message)) and not _CAUTION_ABROAD.search(message)


def may_differ(message: str, condition: str, examples: str) -> bool:
    """Whether a message on the condition's topic may still want something else."""
    described = f"{condition}\n{examples}"
    undoes = any(kind.search(message) and not kind.search(described) for kind in _UNDOING)
    if undoes and not _REPORT.match(topic_of(condition)):
        return True
    if is_about_a_question(condition) and (_OPEN.match(message) or _CLOSED.match(message)):
        # "Is there parking if I'm not a patient?" asks about parking all the same.
        return False
    if is_negative(condition):
        is_question = _REPORT.match(topic_of(condition)) and _OPEN.match(message)
        return not (is_negative(message) or _COMPLAINT.search(message) or is_question)
    if is_negative(message):
        is_only_trouble = not _denies(message) and not _UNDOING[0].search(message)
        if not is_only_trouble or any(verb in condition for verb in _TROUBLE.findall(message)):
            return True
    # "What is the fee to cancel?" is not a wish to cancel.
    return topic_of(condition).startswith("wants to") and bool(_ENQUIRY.match(message))
