"""Keeps a conversation going when its sheet is edited between two turns."""
