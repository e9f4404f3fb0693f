"""Running rules on surfaces: the step, its conditions, and how runs end."""
