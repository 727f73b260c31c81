"""Hooks, the records that cross them, and the registry of components."""
