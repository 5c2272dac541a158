"""What turns features into probabilities, and how it is stored without pickle."""
