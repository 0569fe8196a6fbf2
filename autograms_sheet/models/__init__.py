"""Language and embedding models, and the prompts that put them to work."""
