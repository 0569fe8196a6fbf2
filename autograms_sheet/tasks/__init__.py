"""What the engine asks of a model, and how each model does it."""
