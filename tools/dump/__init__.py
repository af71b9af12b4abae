"""Scripts that write `tables/` from what the real runtimes accept."""
