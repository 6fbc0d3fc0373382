"""Ways to make data whose truth is known."""
