"""Plans and makes the moves that take an item to its bin."""
