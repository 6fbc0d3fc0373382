"""The checks by simulation, each in a module named after it, and what they have in common."""
