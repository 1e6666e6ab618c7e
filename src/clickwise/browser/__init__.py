"""Pages in a real browser: labelled from their DOM, and acted on. Needs the `browser` extra."""
