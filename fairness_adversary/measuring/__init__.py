"""Per-group metrics, their estimates, and confidence bounds that compare groups."""
