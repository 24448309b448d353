"""The worker: checks a task, claims it, and leads it through its run and its delivery."""
