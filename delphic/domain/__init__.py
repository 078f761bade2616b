"""Questions, answers, outcomes, settings, time and errors. Nothing here does I/O."""
