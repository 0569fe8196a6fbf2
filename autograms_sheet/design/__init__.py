"""Drafts and revises sheets. The designer in templates/design writes outlines, which become rows here."""
