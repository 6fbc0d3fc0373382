"""Trace Python and numpy code by running it on stand-ins."""
