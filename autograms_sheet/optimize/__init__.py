"""Improves a sheet's examples, conditions, instructions and edges against cases with known answers."""
