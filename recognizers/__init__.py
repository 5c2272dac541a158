"""From windows to decisions to low-level labels: router, recognizers, models and unifier."""
