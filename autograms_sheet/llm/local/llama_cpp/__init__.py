"""Runs GGUF files, and uses a graphics card or Metal where its build can."""
