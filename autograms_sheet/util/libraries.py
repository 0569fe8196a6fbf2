"""Compiled libraries that will not load, and what to do about them."""

import importlib.util

from autograms_sheet.util.python_process import run_python

_VISUAL_CPP = (
    "It needs Microsoft's Visual C++ runtime. Install that, and try again: "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe"
)
# Windows' own words come after Python's, in the user's language.
_WINDOWS_LACKS_A_LIBRARY = ("DLL load failed", "(or one of its dependencies)")


def why_not_loaded(complaint: str) -> str:
    """`complaint` is the error that an import gave."""
    lacks_runtime = any(words in complaint for words in _WINDOWS_LACKS_A_LIBRARY)
    advice = _VISUAL_CPP if lacks_runtime else "Install autograms-sheet again."
    return f"A part of this program could not be loaded ({' '.join(complaint.split()).rstrip('.')}). {advice}"


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def complaint_about(module: str) -> str | None:
    """Tries to import it in another process, where it costs no memory and cannot crash us."""
    tried = run_python("-c", f"import {module}")
    last_words = tried.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
    return (last_words or f"{module} stopped with status {tried.returncode}") if tried.returncode else None
