"""Simulation experiments: they measure, and assert nothing."""
