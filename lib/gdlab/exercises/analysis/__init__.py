"""Find why a function is wrong. Each `explain_*` returns a verdict, or None if it finds none."""
