"""From photos of a printed board to a rig."""
