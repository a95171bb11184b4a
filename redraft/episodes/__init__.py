"""The loop turned inside out: the caller gives each reply, and gets the next messages."""
