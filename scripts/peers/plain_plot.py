"""The plain matplotlib script: one 400x400 filled contour and six lines, with nothing tuned."""

import matplotlib.pyplot as plt
import numpy as np

x, y = np.meshgrid(*2 * [np.linspace(-4.5, 4.5, 400)])
f = (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2
figure, ax = plt.subplots()
ax.contourf(x, y, np.log10(f + 1e-3), 30)
for index, walk in enumerate(np.random.default_rng(0).normal(0, 0.05, (6, 500, 2)).cumsum(axis=1)):
    ax.plot(*walk.T, label=f"optimizer {index}")
ax.legend(loc="upper left")
figure.savefig("plain.png", dpi=200)
