"""Reads the model server's key from an api_keys.json, as AutoGRAMS writes it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from autograms_sheet.problems import AutogramsError

ApiKeys = str | Path | Mapping[str, object]

_SHAPE = '{"openai": "your key"}'


def _read(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        # The name is not shown, because it may be a key that was given by mistake.
        message = f"The key file cannot be opened: {error.strerror}. Name a file that holds {_SHAPE}."
        raise AutogramsError(message) from None
    except (ValueError, RecursionError):
        return None


def openai_key(api_keys: ApiKeys) -> str:
    """With "load_from_env", the entry names the environment variable that holds the key."""
    keys = api_keys if isinstance(api_keys, Mapping) else _read(Path(api_keys))
    if not (isinstance(keys, Mapping) and isinstance(key := keys.get("openai"), str) and key.strip()):
        raise AutogramsError(f"The keys must be JSON that looks like {_SHAPE}.")
    if keys.get("load_from_env") and not (key := os.environ.get(key, "")):
        raise AutogramsError(
            'The keys have "load_from_env", but the environment variable that "openai" names is not set. Set '
            'it or, if that is the key itself, make "load_from_env" false.'
        )
    return key
