"""The longitudinal benchmark: samples from the graph, tasks, scored runs, and their table."""
