"""What the name of a model says about where it runs."""

from typing import Literal

OPENAI_DEFAULT = "gpt-6-luna"
# The language model of `local`, and the size of its download.
DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
DEFAULT_BYTES = 5_070_000_000


def language_model_of(name: str) -> str:
    """What `local` or `local:X` runs."""
    return name.partition(":")[2].strip() or DEFAULT_MODEL


def kind_of(name: str) -> Literal["local", "script", "server"]:
    prefix = name.partition(":")[0]
    return "script" if prefix == "script" else "local" if prefix.strip().lower() == "local" else "server"
