"""Finds the rows of a table, and the passages of documents, that answer a question."""
