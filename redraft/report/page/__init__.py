"""One HTML file that holds one or several runs, and opens from disk with no network."""
