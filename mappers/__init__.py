"""Outside formats to records, and records to triples."""
