"""The definitions as OWL: reading them, putting questions to HermiT, and reviewing users' extensions."""
