"""One module for each messaging service, and what they share."""

from importlib import import_module

from autograms_sheet.channels.protocol import Adapter
from autograms_sheet.problems import AutogramsError, did_you_mean, fold

CHANNELS = {"telegram": "Telegram", "slack": "Slack", "whatsapp": "WhatsApp", "sms": "Sms"}


def adapter_named(name: str) -> Adapter:
    """With its keys from the environment. Raises WrongKey if one is missing. It calls nothing yet."""
    if (known := fold(name)) not in CHANNELS:
        hint = did_you_mean(known, CHANNELS) or f" The channels are {', '.join(CHANNELS)}."
        raise AutogramsError(f'There is no channel named "{name}".{hint}')
    adapter: Adapter = getattr(import_module(f"{__name__}.{known}"), CHANNELS[known])()
    return adapter
