"""Opens an agent, takes a turn, saves it, and reloads the sheet."""
