"""From inputs to stored runs: labels, identity and sides."""
