"""The primitives, each with its type rule, shape rule, NumPy reference and gradient."""
