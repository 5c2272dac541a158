"""Scoring recognizers: SPARQL splits the data and counts the errors, and every step is stored as triples."""
