"""One module per question. Each sets its task, tunes, runs, and gives its table and figure."""
