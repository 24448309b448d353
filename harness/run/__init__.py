"""One run: its plan, journal and workspace, then its engine, guard and gate."""
