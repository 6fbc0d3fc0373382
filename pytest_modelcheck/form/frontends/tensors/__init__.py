"""Functions written in torch, JAX or PyTensor. A module named after a library imports it."""
