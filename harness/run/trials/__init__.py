"""A sweep's trials: each is run once, apart from the others, and gated as it ends."""
