"""Files: atomic writes, tables in every format, and paths that other programs saved."""
