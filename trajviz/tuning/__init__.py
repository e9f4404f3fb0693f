"""Choosing settings: one measure, searched from one start or from many, and stored."""
