"""Infrastructure for long runs: parallel workers, thread limits, and a result cache."""
