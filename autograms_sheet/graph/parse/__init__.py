"""Reads a sheet's cells as rows, branches and tools."""
