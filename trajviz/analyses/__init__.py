"""Running an experiment, and its result: a table, a figure and files. One module a command."""
