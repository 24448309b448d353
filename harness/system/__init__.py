"""What any part may need of the machine: disk, clock, settings, secrets, escaping, errors."""
