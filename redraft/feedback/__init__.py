"""From a failed attempt to the next message."""
