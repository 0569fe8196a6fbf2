"""Email addresses and phone numbers. Only their form is checked; nothing is looked up."""

import re

from autograms_sheet.language.parsers.characters import folded
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, Unreadable, lowered
from autograms_sheet.phrases import lazy_phrase, phrase

_PHONE = re.compile(r"(\(?\+?[\d ().\-/]+?),? ?(?:(?:x|ext\.?|extension) ?(\d{1,6}))?")
_DIGIT_RUN = re.compile(r"\d(?:[ ().\-/]{0,3}\d){5,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


class EmailReader(Reader):
    description = "an email address"
    hint = lazy_phrase("Please give an email address, like name@example.com.")

    def _read(self, message: str) -> str | NotPlain:
        bare = self._bare(message)
        if "@" not in bare or " " in bare or bare.endswith("?"):
            return NOT_PLAIN
        from email_validator import EmailNotValidError, validate_email

        typed = next(word for word in message.split() if "@" in word)
        address = typed.strip('<>"“”.,!。،।').removeprefix("mailto:")
        try:
            return validate_email(address, check_deliverability=False, test_environment=True).normalized
        except (EmailNotValidError, UnicodeError):
            raise Unreadable(
                phrase("That doesn't look like a full email address, like name@example.com.")
            ) from None

    def find(self, words: str, message: str) -> object:
        """Also as it is spoken: "sam at example dot com"."""
        return self.check(re.sub(r" ?@ ?| at ", "@", words.replace(" dot ", ".")))

    def might_be_in(self, message: str) -> bool:
        return "@" in message or (" at " in message.lower() and " dot " in message.lower())

    def is_grounded(self, value: object, message: str) -> bool:
        text, address = lowered(message), lowered(str(value))
        spoken = text.replace(" dot ", ".")
        whole = re.compile(rf"(?<![\w.+-]){re.escape(address).replace('@', '(?: ?@ ?| at )')}(?![.-]?\w)")
        return bool(whole.search(text) or whole.search(spoken))


class PhoneReader(Reader):
    description = "a phone number, as the user wrote it"
    hint = lazy_phrase("Please give a phone number, with its area code.")

    def _read(self, message: str) -> str | NotPlain:
        text = folded(self._bare(message))
        match = _PHONE.fullmatch(text)
        if not match or not _digits(match[1]) or _DATE.fullmatch(text):
            return NOT_PLAIN
        if not self._is_possible(match[1]):
            raise Unreadable(phrase("That phone number seems to have too few or too many digits."))
        return text

    def _is_possible(self, number: str) -> bool:
        if "+" not in number and 7 <= len(_digits(number)) <= 15 and not self._conventions.region:
            return True
        import phonenumbers

        try:
            return phonenumbers.is_possible_number(phonenumbers.parse(number, self._conventions.region))
        except phonenumbers.NumberParseException:
            return False

    def _convert(self, raw: object) -> object | NotPlain:
        return self.read_plain(str(raw)) if isinstance(raw, int) and raw > 0 else NOT_PLAIN

    def might_be_in(self, message: str) -> bool:
        return bool(_DIGIT_RUN.search(folded(message)))

    def is_grounded(self, value: object, message: str) -> bool:
        number = _DIGIT_RUN.search(str(value))
        runs = _DIGIT_RUN.findall(folded(lowered(message)))
        return number is not None and _digits(number[0]) in map(_digits, runs)
