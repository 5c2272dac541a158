"""The commands, grouped by subject. Each imports what it needs only when it runs, to keep `--help` quick."""
