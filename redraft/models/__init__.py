"""Back ends that turn a request into a reply."""
