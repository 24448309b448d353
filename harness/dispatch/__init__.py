"""The way of a task, from the queue to its delivery. Start reading at `pipeline.py`."""
