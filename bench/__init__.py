"""Paceline side by side with PyTorch and JAX. docs/benchmarks.md describes the method."""
