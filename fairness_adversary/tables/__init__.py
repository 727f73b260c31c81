"""Files to DataFrames and back."""

from fairness_adversary.tables._atomic import atomic_path, check_output
from fairness_adversary.tables._read import read_table
from fairness_adversary.tables._source import Source
from fairness_adversary.tables._write import output_format, write_table

__all__ = ["Source", "atomic_path", "check_output", "output_format", "read_table", "write_table"]
