"""Whole programs for `deployments.py`: real architectures, and random chains of statements."""
