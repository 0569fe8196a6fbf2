"""A picture as a PDF of lines and real text."""
