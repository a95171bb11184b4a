"""The plots, for the page and for files. Each is one column wide, and complete in itself."""
