"""Artists that draw on a given Axes, the sheet that lays them out, and saving."""
