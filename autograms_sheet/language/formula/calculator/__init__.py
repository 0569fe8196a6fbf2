"""The formulas on a workbook's own tabs, worked out with one conversation's values."""
