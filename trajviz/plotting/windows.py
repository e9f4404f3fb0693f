"""Showing a figure on a screen or in a notebook, which is pyplot's job."""

import sys
import threading
import weakref
from collections import deque

from matplotlib.backends import BackendFilter, backend_registry
from matplotlib.figure import Figure

from trajviz.errors import InputError

_SCREEN_DPI = 150
_offered: deque[weakref.ref[Figure]] = deque()
_MOST_OFFERED = 10  # pyplot holds on to its figures, so a loop that makes many must not fill it.


def offer(figure: Figure) -> None:
    """Let `plt.show()` find the figure, if the program uses pyplot and that can show anything."""
    if "matplotlib.pyplot" not in sys.modules or not _can_show():
        return
    from matplotlib import pyplot

    current = pyplot.gcf() if pyplot.get_fignums() else None
    if len(_offered) == _MOST_OFFERED and (oldest := _offered.popleft()()):
        withdraw(oldest)
    _offered.append(weakref.ref(figure))
    figure.set_dpi(_SCREEN_DPI)
    pyplot.figure(figure)
    if current and current.canvas.manager and pyplot.fignum_exists(current.number):
        pyplot.figure(current)


def withdraw(figure: Figure) -> None:
    if figure.canvas.manager:
        from matplotlib import pyplot

        pyplot.close(figure)


def show(figure: Figure) -> None:
    from matplotlib import pyplot

    if not _can_show():
        raise InputError('no window can open here; use figure.savefig("figure.png")')
    if not figure.canvas.manager:
        offer(figure)
    pyplot.show()


def _can_show() -> bool:
    from matplotlib import pyplot

    if threading.current_thread() is not threading.main_thread():
        return False
    files_only = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
    return pyplot.get_backend().lower() not in files_only
