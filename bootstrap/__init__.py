"""Sets up the environment of `./run`. It needs nothing but the standard library."""
