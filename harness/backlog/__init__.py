"""The queue, which tasks may run, and every state that a task can be in."""
