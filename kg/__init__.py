"""The knowledge graph: store, validation, ontology, reasoning, timelines and exchange."""
