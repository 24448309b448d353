"""What a claim tells every other clone, as trailers of its commit."""

from typing import NamedTuple


class ClaimNote(NamedTuple):
    task_id: str
    attempt_id: str
    task_commit: str
    worker: str
    deadline: str  # Empty for a cancellation, which runs nothing.
    cost_limit: float = 0
    was_doubtful: bool = False  # It cancelled a task that may have run before a move.

    def message(self) -> str:
        trailers = {
            "Task-ID": self.task_id,
            "Attempt-ID": self.attempt_id,
            "Task-Commit": self.task_commit,
            "Worker": self.worker,
            "Deadline": self.deadline,
            "Cost-Limit-USD": repr(float(self.cost_limit)),
            "Doubtful": "yes" if self.was_doubtful else "",
        }
        lines = (f"{key}: {value}" for key, value in trailers.items() if value)
        return f"harness: claim {self.task_id}\n\n" + "\n".join(lines)

    @staticmethod
    def parse(key: str, trailers: dict[str, str]) -> "ClaimNote":
        cost = trailers.get("Cost-Limit-USD", "")
        is_number = cost.replace(".", "", 1).isdecimal()
        return ClaimNote(
            task_id=trailers.get("Task-ID", key),
            attempt_id=trailers.get("Attempt-ID", ""),
            task_commit=trailers.get("Task-Commit", ""),
            worker=trailers.get("Worker", "an unknown worker"),
            deadline=trailers.get("Deadline", ""),
            cost_limit=float(cost) if is_number else 0,
            was_doubtful="Doubtful" in trailers,
        )
