"""Limits: a ladder of points climbed in exact arithmetic, with sympy as a second opinion."""
