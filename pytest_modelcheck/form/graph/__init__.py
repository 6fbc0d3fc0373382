"""A function traced once into an unsimplified graph, and the readings of that graph."""
