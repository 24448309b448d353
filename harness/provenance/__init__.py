"""Sources, artifacts and their storage."""
