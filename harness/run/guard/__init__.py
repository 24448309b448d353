"""Turns what an engine left in its clone into one commit that is safe to deliver."""
