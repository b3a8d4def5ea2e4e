"""The elastic home of thesis chapter 4: one convex program, with no steps to play."""
