"""Each kind of file to blocks of text."""
