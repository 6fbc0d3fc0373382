"""Checks of a training process, by simulation from a known truth."""
