"""Finds rows by meaning."""
