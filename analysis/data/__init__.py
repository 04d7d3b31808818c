"""Tidy ratings from files. A file passes through `raw_table`, `platforms`, `reshaping`, `validation` and `merging`."""
