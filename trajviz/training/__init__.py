"""Training networks with each optimizer: tasks as data, one loop, and its report."""
