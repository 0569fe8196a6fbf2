"""Calls one callable row for each row of a table, so that a run can stop, resume and be shared."""
