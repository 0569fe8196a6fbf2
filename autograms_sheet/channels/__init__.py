"""One module for each way in which a message arrives over the network."""
