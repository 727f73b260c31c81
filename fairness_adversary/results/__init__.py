"""What the verbs return: frozen records, with the same names in Python and in JSON."""
