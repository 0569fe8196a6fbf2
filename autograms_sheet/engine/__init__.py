"""Runs a graph, one all-or-nothing turn at a time."""
