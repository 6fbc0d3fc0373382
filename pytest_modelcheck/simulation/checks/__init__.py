"""The checks by simulation, one module a family."""
