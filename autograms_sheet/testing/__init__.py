"""Runs the Tests tab, with coverage."""
