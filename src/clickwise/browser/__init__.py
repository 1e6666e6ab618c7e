"""Pages in a real browser, labelled from their DOM. Needs the `browser` extra."""
