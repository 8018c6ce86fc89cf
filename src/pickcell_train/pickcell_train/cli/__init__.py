"""The `pickcell-train` command."""
