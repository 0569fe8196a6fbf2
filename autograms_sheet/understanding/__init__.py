"""The trained reader: what a text shows, with no language model."""
