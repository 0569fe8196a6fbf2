"""What a cell can say: code, text and value types."""
