import asyncio

from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.protocol import Option
from autograms_sheet.understanding.choosing import Evidence, log_odds
from tests.tasks.classify_parts import WordEmbedder


def evidence(message, condition, *examples):
    return asyncio.run(Likeness(WordEmbedder()).evidence([Option("", condition, examples)], message))[0]


def test_an_odd_example_does_not_silence_its_condition():
    assert evidence("refund me", "wants a refund", "money back") == evidence("refund me", "wants a refund")
    assert evidence("money back now", "wants a refund", "money back").like_examples > 0.8


def test_a_condition_that_is_unlike_three_examples_is_a_mere_label():
    assert evidence("team one", "team one", "money back", "refund", "repay me").likeness == 0


def test_a_broad_condition_among_described_ones_is_no_label():
    options = [
        Option("", "cards", ["PIN blocked", "contactless broken", "not arrived"]),
        *(Option("", topic, [f"{topic} failed"]) for topic in ("transfer", "payment")),
    ]
    assert asyncio.run(Likeness(WordEmbedder()).evidence(options, "cards"))[0].like_condition > 0.99


def test_an_example_on_one_topic_takes_little_from_the_others():
    found = evidence("card lost", "card lost or stolen or expired", "card expired last week")
    assert found.like_examples > 0.9 * found.like_condition


def test_a_message_near_an_example_outweighs_the_networks_doubt_but_not_its_firm_no():
    def odds(fit):
        return log_odds([Evidence("condition and examples", fit, 0.2, 0.85)])[0]

    assert odds(-4) > 0 > odds(-8)
