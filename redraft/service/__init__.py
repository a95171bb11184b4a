"""`redraft serve`: the checker behind HTTP, for machines that can have no sandbox."""
