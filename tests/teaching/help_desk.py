"""A help desk, and a model that is as sure as a message tells it to be."""

from autograms_sheet.tasks.classify.wording import exact_match
from autograms_sheet.tasks.protocol import Understanding
from autograms_sheet.tasks.scripted import ScriptedModel

DESK = """
    | name   | action     | instruction | transitions | conditions          | save as | type | interjection |
    | start  | chat_exact | How can I help?   | money       | wants a refund      |
    |        |            |                   | parcel      | asks about a parcel |
    |        |            |                   | other       | otherwise           |
    | money  | ask        | Which order?      | end         |                     | order   | integer |
    | parcel | chat_exact | It is on its way. | end         |
    | other  | chat_exact | Please phone us.  | start       |
    | hours  | say        | Nine to five.     | resume      | | | | asks when we open |
"""
_SURENESS = {"surely": 0.99, "probably": 0.7, "perhaps": 0.4}


class Guesser(ScriptedModel):
    """Takes the condition whose last word is in the message, or else the first if it says "perhaps"."""

    reads_messages = True

    def __init__(self):
        super().__init__([])

    def for_turn(self, number):
        return self

    async def understand(self, question):
        message = question.exchange[-1].content
        if (same := exact_match(question, message)) is not None:
            return Understanding(same, "exact match")
        own = [index for index, option in enumerate(question.options) if not option.is_interjection]
        sure = next((chance for word, chance in _SURENESS.items() if word in message), None)
        if not (own and sure):
            return Understanding(None, "reader", confidence=0.99)
        own.sort(key=lambda index: question.options[index].condition.split()[-1] not in message)
        return Understanding(own[0], "reader", confidence=sure, likely=own)
