"""Comparisons for people: which runs, and their tables and plots."""
