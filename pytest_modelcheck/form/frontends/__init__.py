"""Ways to read the user's function as something that can be analysed."""
