"""Code that runs inside a sandbox."""
