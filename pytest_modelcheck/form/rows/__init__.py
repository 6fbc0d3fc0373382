"""Tables as arguments: how their rows sit in points, affect each other, and are ordered in time."""
