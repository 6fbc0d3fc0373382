"""Integrate a density along one argument, and compare it with its cdf and its sampler."""
