"""Location from position fixes."""
