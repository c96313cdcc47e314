"""Scoring from files to files, for `score_files` and the command. It needs only NumPy and pyarrow."""
