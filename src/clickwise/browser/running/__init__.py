"""A model operating a live page, and suites of such tasks."""
