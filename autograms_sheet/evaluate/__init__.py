"""Tests and simulation: finding out how an agent behaves before anyone meets it."""
