"""Judging evidence: review, reproduce, accept, reject and refresh."""
