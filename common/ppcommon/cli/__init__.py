"""The commands, given a family."""
