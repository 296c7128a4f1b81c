"""Splitters. Each permutes the rows at random, then partitions them at exact class counts."""
