"""What an author writes to be worked out: an Excel formula, or Python."""
