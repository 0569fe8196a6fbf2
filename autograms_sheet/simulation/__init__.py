"""Explores an agent with made-up users."""
