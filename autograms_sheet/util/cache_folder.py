"""Where downloaded models are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """The folder may not exist yet. Everything in it can be fetched again."""
    if chosen := os.environ.get("AUTOGRAMS_SHEET_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("autograms-sheet", appauthor=False)
