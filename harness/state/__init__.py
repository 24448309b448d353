"""What the remote says, a cached index of it, and the one way to change the base branch."""
