"""Puts stored conversations through a sheet as it is now, and tells which would go another way."""
