"""From a finished run to its evidence: the record, the outbox, the push and the pull request."""
