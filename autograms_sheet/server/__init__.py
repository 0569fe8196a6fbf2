"""The web chat, the studio and the API. A server keeps no state of its own: all of it is in the store."""
