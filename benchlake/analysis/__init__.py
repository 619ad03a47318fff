"""Statistics as pure functions: no storage, no printing."""
