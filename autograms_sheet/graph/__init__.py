"""The graph that a sheet describes: how it is built from cells, and checked."""
