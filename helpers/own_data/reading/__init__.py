"""``read_table`` (in ``table.py``), with its file parsers and type inference."""
