ROUTER = """
    | name    | action     | instruction | transitions | conditions | notes |
    | hello   | chat_exact | Hi!         | money       | queue one  |       |
    |         |            |             | parcels     | queue two  |       |
    | money   | end        | Refunded.   |             |            |       |
    | parcels | end        | On its way. |             |            |       |
"""
SHOUTER = """
    | name       | action  | instruction         | transitions | notes |
    | loud(word) | thought | Repeat <{{ word }}> | return      |       |
"""
WORDS = ["apple", "bread", "chair", "drum", "eagle", "flute", "grape", "house"]
THROUGH_LOUD = ("--call", "loud", "--expect", "right")


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, *rows])


def routing_tests(count=4):
    said = [
        (f"{topic} {word}{topic[0]}", row)
        for topic, row in (("refund", "money"), ("parcel", "parcels"))
        for word in WORDS[:count]
    ]
    return table(["test", "user", "expect node"], [(message, message, row) for message, row in said])


SHOUTS = table(["word", "right"], [(word, f"{word.upper()}!!1") for word in WORDS])


def texts(sheet):
    return [str(cell.value) for row in sheet.iter_rows() for cell in row if cell.value is not None]
