"""Tune and run every class of the pytorch-optimizer package on Beale, and list those that fail."""

import warnings

import numpy as np
import pytorch_optimizer

import trajviz

warnings.simplefilter("ignore")
names = sorted(
    name
    for name, member in vars(pytorch_optimizer).items()
    if isinstance(member, type) and hasattr(member, "step") and hasattr(member, "zero_grad")
)
drawn = 0
for name in names:
    try:
        (runs,) = trajviz.run("beale", f"pytorch_optimizer.{name}", steps=50)
    except trajviz.InputError as error:
        print(str(error)[:200], flush=True)
        continue
    if np.ptp(runs.points, axis=0).max() > 0:
        drawn += 1
    else:
        print(f"{name} does not move: {runs.outcome_text}", flush=True)
print(f"{drawn} of {len(names)} classes draw a path")
