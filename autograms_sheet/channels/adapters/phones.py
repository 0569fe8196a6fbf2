"""Phone numbers as contacts: a plus, the country's code, and the rest."""

import re

from autograms_sheet.channels.protocol import Undeliverable


def phone_address(written: str) -> str:
    """One with no country is refused, since a guess could write to a stranger."""
    import phonenumbers

    try:
        number = phonenumbers.parse(re.sub(r"^\s*00", "+", written))
    except phonenumbers.NumberParseException:
        number = None
    if (
        not number
        or phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE
    ):
        raise Undeliverable(f'"{written}" is not a whole phone number. Write it like +44 7700 900123.')
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
