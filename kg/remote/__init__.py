"""A graph that lies in a SPARQL 1.1 server."""
