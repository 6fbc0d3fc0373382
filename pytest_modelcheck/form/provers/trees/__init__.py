"""Decide claims about a fitted tree ensemble by reading its trees."""

from .prover import prove

__all__ = ["prove"]
