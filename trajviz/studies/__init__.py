"""Tuning, comparison, basins and sensitivity: numbers, and no drawing."""
