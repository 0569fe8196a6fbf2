"""Files and links to cells with addresses, and back. Knows nothing of agents."""
