"""`animate`: paths that grow, frame by frame."""

import base64
import tempfile
from dataclasses import replace
from pathlib import Path

from trajviz import files
from trajviz.errors import InputError
from trajviz.figures import video
from trajviz.figures.film import Film
from trajviz.figures.sheet import Sheet
from trajviz.progress import tracked
from trajviz.reports.plot import Staged


class Animation(Staged):
    """The frames are drawn while the file is written, and never held all at once."""

    def film(self) -> Film:
        experiment, note = self.experiment, self.method()
        if experiment.arrows:
            note += " Arrows show directions: thin, downhill; coloured, the next step."
        with self.style.applied():
            convergence = experiment.convergence is not False
            scene = replace(self.scene(self.style, 0.76), log_time=True)
            return Film(
                self.sheet(), scene, note, convergence=convergence, arrows=experiment.arrows
            )

    def write(self, path: files.PathLike, kind: str) -> None:
        film, count = self.film(), self.experiment.frames
        with self.style.applied():
            samples = [film.frame(time).copy() for time in (2.5, film.scene.convergence.steps)]
            frames = tracked(film.frames(count), "frames", count)
            video.write(path, frames, samples, self.experiment.fps)

    def draw(self, sheet: Sheet) -> None:
        raise InputError("an animation cannot be a still panel; use plot")

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            self.save(gif := Path(scratch, "animation.gif"))
            encoded = base64.b64encode(gif.read_bytes()).decode()
        return f'<img src="data:image/gif;base64,{encoded}" alt="optimizer paths">'
