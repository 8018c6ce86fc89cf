"""The arm and the tool. Their blocking calls need a node that spins in another thread."""
