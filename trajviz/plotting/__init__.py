"""Artists that draw on a given Axes, the layout that places them, and saving."""
