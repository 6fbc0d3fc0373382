"""Checks of form, made before training."""
