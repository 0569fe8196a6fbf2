"""Where downloaded models are kept."""

import os
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    """The folder may not exist yet. Everything in it can be fetched again."""
    if chosen := os.environ.get("AUTOGRAMS_SHEET_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("autograms-sheet", appauthor=False)


def make_private(folder: Path) -> None:
    """Makes a folder for what comes of conversations and tables, which other users must not read."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One that is there already may be open. Some disks have no modes.
    with suppress(PermissionError):
        folder.chmod(0o700)
