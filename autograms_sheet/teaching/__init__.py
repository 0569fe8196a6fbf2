"""The inbox as an author sees it, and the cells that their lessons come to."""
