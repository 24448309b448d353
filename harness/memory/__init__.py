"""The project's memory, read as a whole: graph, trace, context and report."""
