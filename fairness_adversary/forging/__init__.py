"""Goal, attack, forgery: the only way to make a benchmark, honest ones too."""
