"""The cell's and the item's state machines, and what drives them."""
