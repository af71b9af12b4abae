"""Benchmarks, each beside what users would run instead."""
