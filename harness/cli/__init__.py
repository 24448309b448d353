"""The entry points, one file a verb. Nothing else prints."""
