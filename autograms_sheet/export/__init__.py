"""A store as a workbook."""
