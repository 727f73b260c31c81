"""From a population to a benchmark: the quota, and the draw that meets it."""
