"""Each module here has a function `sections(graph)`, which yields nothing where the graph has nothing to show."""
