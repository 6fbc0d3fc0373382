"""Domains whose values are tables: declared column by column, or read from real data."""
