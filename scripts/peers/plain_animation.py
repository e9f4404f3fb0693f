"""The usual animation: FuncAnimation with PillowWriter, at the size and content of ours."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter


def beale(x, y):
    return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2


walks = np.random.default_rng(0).normal(0, 0.05, (6, 500, 2)).cumsum(axis=1)
x, y = np.meshgrid(*2 * [np.linspace(-4.5, 4.5, 400)])
figure, (surface, chart) = plt.subplots(1, 2, figsize=(5.5, 3.55), dpi=160)
surface.contourf(x, y, np.log10(beale(x, y) + 1e-3), 30)
chart.set(xlim=(0, 500), ylim=(1e-2, 1e3), yscale="log")
paths = [surface.plot([], [], label=f"optimizer {index}")[0] for index in range(6)]
curves = [chart.plot([], [])[0] for _ in range(6)]
surface.legend(loc="upper left", fontsize=7)


def show(frame):
    step = round(2.5 * (frame + 1))
    for walk, path, curve in zip(walks[:, :step], paths, curves, strict=True):
        path.set_data(*walk.T)
        curve.set_data(range(step), beale(*walk.T))
    surface.set_title(f"step {step}")


FuncAnimation(figure, show, frames=200).save("plain.gif", writer=PillowWriter(fps=25))
