"""The files that describe a site: its rig, its sorting and its cell."""
