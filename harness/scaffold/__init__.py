"""Starting a project, and checking its set-up. `template/` holds the pristine files."""
