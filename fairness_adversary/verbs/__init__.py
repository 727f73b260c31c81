"""The questions that the package answers, one verb each."""
