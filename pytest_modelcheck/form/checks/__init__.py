"""The checks of form: a module for each check or family."""
