"""Sheets made for people: starters, conversions and annotated copies."""
