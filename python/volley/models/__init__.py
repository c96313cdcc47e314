"""Models: where they come from, how data binds to them, and which path scores them."""
