"""Encoding frames as GIF, MP4 or WebP. They stream to ffmpeg, which works while we draw."""

import signal
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from trajviz.io import files
from trajviz.tracing import Array

HOLD_SECONDS = 1.5

_HELD = f"tpad=stop_mode=clone:stop_duration={HOLD_SECONDS}"
_ENCODERS = {
    "gif": "-i {palette} -lavfi paletteuse=dither=none:diff_mode=rectangle "
    f"-final_delay {round(100 * HOLD_SECONDS)} -loop 0",
    # H.264 needs even sides, and its bytes depend on the number of threads.
    "mp4": f"-vf crop=trunc(iw/2)*2:trunc(ih/2)*2,{_HELD} -c:v libx264 -preset veryfast -crf 18 "
    "-pix_fmt yuv420p -threads 2 -movflags +faststart",
    "webp": f"-vf {_HELD} -c:v libwebp_anim -lossless 1 -compression_level 2 -quality 30 -loop 0",
}
_EXACT_COLOURS, _COMMON_COLOURS = 30, 155


def palette(samples: Iterable[Array]) -> Image.Image:
    """One palette for a whole GIF, so that nothing flickers: 255 colours and a transparent one."""
    pixels = np.vstack([sample[..., :3] for sample in samples])
    counted = Image.fromarray(pixels).getcolors(2**24)
    colours = np.array([colour for _, colour in sorted(counted or [], reverse=True)], np.uint8)
    # Wide gradients need fine steps, and thin lines a colour that is near, however rare it is.
    common = Image.fromarray(pixels[::2, ::2]).quantize(_COMMON_COLOURS, Image.Quantize.MEDIANCUT)
    rare = Image.fromarray(colours[None]).quantize(
        255 - _EXACT_COLOURS - _COMMON_COLOURS, Image.Quantize.MAXCOVERAGE
    )
    blends = np.reshape([*(common.getpalette() or []), *(rare.getpalette() or [])], (-1, 3))
    chosen = np.vstack([colours[:_EXACT_COLOURS], blends])
    table = np.c_[np.resize(chosen, (256, 3)), 255 * (np.arange(256) < 255)]
    return Image.fromarray(table.astype(np.uint8).reshape(16, 16, 4))


def write(path: files.PathLike, frames: Iterable[Array], samples: list[Array], fps: int) -> None:
    """Encode RGBA frames. `samples` are some that between them show every colour."""
    height, width = samples[0].shape[:2]
    source = f"-loglevel error -f rawvideo -pix_fmt rgba -s {width}x{height} -r {fps} -i -"
    with files.replacing(path) as draft, tempfile.TemporaryDirectory() as scratch:
        colours, log = Path(scratch, "palette.png"), Path(scratch, "log")
        palette(samples).save(colours)
        encoder = [
            word.format(palette=colours) for word in _ENCODERS[files.suffix_of(path)].split()
        ]
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *source.split(), *encoder, "-bitexact", draft]
        with (
            log.open("wb") as errors,
            suppress(BrokenPipeError),
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=errors, pipesize=2**20
            ) as ffmpeg,
        ):
            assert ffmpeg.stdin
            ffmpeg.stdin.writelines(frame.data for frame in frames)
        if status := ffmpeg.wait():
            how = (
                f"was stopped ({signal.strsignal(-status)})"
                if status < 0
                else f"exited with status {status}"
            )
            raise OSError(f"ffmpeg {how}. {log.read_text(errors='replace')[-300:]}".strip())
