"""Tools that come with the product."""
