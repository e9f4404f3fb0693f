"""`animate`: paths that grow, frame by frame."""

import base64
import tempfile
from dataclasses import replace
from pathlib import Path

from trajviz.analyses.plot import Staged
from trajviz.errors import InputError
from trajviz.io import files
from trajviz.plotting import video
from trajviz.plotting.frames import FrameRenderer
from trajviz.plotting.layout import Layout
from trajviz.progress import tracked


class Animation(Staged):
    """The frames are drawn while the file is written, and never held all at once."""

    def frame_renderer(self) -> FrameRenderer:
        experiment, note = self.experiment, self.method()
        if experiment.arrows:
            note += " Arrows show directions: thin, downhill; coloured, the next step."
        with self.style.applied():
            convergence = experiment.convergence is not False
            scene = replace(self.scene(self.style, 0.76), log_time=True)
            return FrameRenderer(
                self.layout(), scene, note, convergence=convergence, arrows=experiment.arrows
            )

    def write(self, path: files.PathLike, kind: str) -> None:
        frame_renderer, count = self.frame_renderer(), self.experiment.frames
        with self.style.applied():
            samples = [
                frame_renderer.frame(time).copy()
                for time in (2.5, frame_renderer.scene.convergence.steps)
            ]
            frames = tracked(frame_renderer.frames(count), "frames", count)
            video.write(path, frames, samples, self.experiment.fps)

    def draw(self, layout: Layout) -> None:
        raise InputError("an animation cannot be a still panel; use plot")

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            self.save(gif := Path(scratch, "animation.gif"))
            encoded = base64.b64encode(gif.read_bytes()).decode()
        return f'<img src="data:image/gif;base64,{encoded}" alt="optimizer paths">'
