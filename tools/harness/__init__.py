"""What the conformance run and the sweep share: migrating cases and judging them on real runtimes.

`cases`, `referee` and `scoring` run on the host and need only the standard library. The other modules run inside a
runtime, on Python 3.8 or later.
"""
