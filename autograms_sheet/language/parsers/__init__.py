"""Reading what a person or a model said as a value of a type."""
