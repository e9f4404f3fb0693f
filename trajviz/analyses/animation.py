"""`animate`: paths that grow, frame by frame."""

import base64
import tempfile
from pathlib import Path

from trajviz.analyses.paths import Paths
from trajviz.config.paths import Animate
from trajviz.io import files
from trajviz.plotting import video
from trajviz.plotting.frames import FrameRenderer
from trajviz.plotting.scene import Scene
from trajviz.progress import tracked


class Animation(Paths):
    """The frames are drawn while the file is written, and never held all at once."""

    experiment: Animate

    def frame_renderer(self) -> FrameRenderer:
        experiment, note = self.experiment, self.method()
        if experiment.arrows:
            note += " Arrows show directions: thin, downhill; coloured, the next step."
        with self.style.applied():
            scene = Scene.of(self.task, self.runs, experiment, self.style, 0.76)
            return FrameRenderer(self.layout(), scene, note, experiment)

    def write(self, path: files.PathLike, kind: str) -> None:
        renderer, count = self.frame_renderer(), self.experiment.frames
        with self.style.applied():
            samples = [renderer.frame(time).copy() for time in (2.5, renderer.steps)]
            frames = tracked(renderer.frames(count), "frames", count)
            video.write(path, frames, samples, self.experiment.fps)

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            self.save(gif := Path(scratch, "animation.gif"))
            encoded = base64.b64encode(gif.read_bytes()).decode()
        return f'<img src="data:image/gif;base64,{encoded}" alt="optimizer paths">'
