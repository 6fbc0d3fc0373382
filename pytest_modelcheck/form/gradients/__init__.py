"""Slopes, the claims made about them, and the search that a gradient steers."""
