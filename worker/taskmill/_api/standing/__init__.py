"""Standing objectives: schedules, their firing, and notices."""
