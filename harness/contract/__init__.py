"""Formats, parsers and rules, shared by the worker and the validator. Standard library only."""
