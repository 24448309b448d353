"""What a planner does: publish, follow and steer tasks, from any clone."""
