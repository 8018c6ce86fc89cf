"""The two planners, and the process that one of them runs in."""
