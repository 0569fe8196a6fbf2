"""Turns Python into the rows of a sheet."""
