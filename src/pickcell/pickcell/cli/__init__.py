"""The `pickcell` command."""
