"""A run as an animation, which plays in a saved notebook or on a slide with no kernel."""

import math
from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import GifImagePlugin, Image
from tqdm.auto import tqdm

import gd
from gd_validation import check_array, check_count, check_data, check_rate, is_number
from gdlab import geometry, theory
from gdlab.geometry import DrawableRun, ModelCurve, Names, Steps
from gdlab.plots import FitScene, OverviewScene, PlanePlot, Scene
from gdlab.theory import format_number, pluralize_count

__all__ = ["OUTPUT_SUFFIXES", "Animation", "Layout", "animate", "animate_fit"]

type Layout = Literal["overview", "fit"]

OUTPUT_SUFFIXES = (".gif", ".mp4", ".png", ".svg", ".pdf")
MAX_FRAMES = 1000
MAX_SIDE_PIXELS = 4096
LAST_FRAME_SECONDS = 2
TRANSPARENT_INDEX = 127  # the last entry of a GIF's palette
DECAY_PER_FRAME = 0.2  # animate_fit removes about this fraction of the error in each frame
FIT_TOLERANCE = 2e-5  # and stops at this relative error, below the equation's last digit


class Animation:
    """The result of `animate` or `animate_fit`. It displays itself in a notebook, as a GIF."""

    def __init__(self, scene: Scene, fps: float) -> None:
        self.scene, self.fps, self.run = scene, fps, scene.run
        scene.render_background()

    @property
    def equation(self) -> str | None:
        """The last frame's equation with the data's names; None unless the layout is "fit"."""
        if not isinstance(self.scene, FitScene):
            return None
        return self.scene.format_equation(self.scene.curve.target, f"× {self.scene.curve.x_label}")

    def _render_frames(self) -> Iterator[np.ndarray]:
        frames, count = self.scene.render_frames(), len(self.scene.records)
        yield from tqdm(frames, "Drawing frames", count, leave=False, unit="frame", delay=2)

    @cached_property
    def gif(self) -> bytes:
        """The GIF file. Its frames share a palette, and hold only the pixels that changed."""
        records = self.scene.records
        samples = np.vstack([self.scene.render_frame(records[i]) for i in (len(records) // 9, -1)])
        sample = Image.fromarray(samples[::2, ::2]).convert("RGB")
        palette = sample.quantize(TRANSPARENT_INDEX, Image.Quantize.MAXCOVERAGE)
        canvas = Image.new("P", (samples.shape[1], len(samples) // 2))
        colors = np.resize(palette.getpalette() or [], (TRANSPARENT_INDEX + 1, 3))
        colors[(colors >= 248).all(axis=1)] = 255  # Pillow may match white to a near-white entry
        canvas.putpalette(colors.ravel().tolist())
        chunks = GifImagePlugin.getheader(canvas, info={"loop": 0, "optimize": False})[0]
        # A GIF counts in centiseconds. Rounding the start times keeps the mean frame rate exact.
        start_times = 10 * np.round(100 * np.arange(len(records)) / self.fps)
        durations, previous = [*np.diff(start_times), 1000 * LAST_FRAME_SECONDS], None
        for frame, duration in zip(self._render_frames(), durations, strict=True):
            patch, offset = _crop_changes(frame, previous, palette)
            options = {"duration": duration, "transparency": TRANSPARENT_INDEX, "disposal": 1}
            chunks += GifImagePlugin.getdata(patch, offset, **options)
            previous = frame
        return b"".join([*chunks, b";"])

    def _write_mp4(self, path: Path) -> None:
        try:
            from imageio_ffmpeg import write_frames
        except ImportError:
            raise ValueError(
                "Saving an MP4 needs imageio-ffmpeg. Run `uv sync --extra video` or "
                "`pip install imageio-ffmpeg`, or save a .gif."
            ) from None
        # H.264 needs even sides. Padding keeps the frames sharp, and scaling would not.
        padding = ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white"]
        size = self.scene.figure.canvas.get_width_height()
        encoding = {"quality": 8, "macro_block_size": 1, "output_params": padding}
        video = write_frames(path, size, "rgba", fps=self.fps, **encoding)
        video.send(None)
        for frame in self._render_frames():
            video.send(frame)
        for _ in range(round(LAST_FRAME_SECONDS * self.fps) - 1):
            video.send(frame)
        video.close()

    def save(self, path: str | PathLike[str]) -> Self:
        """Write a .gif or .mp4 file, or the last frame as .png, .svg or .pdf, and print its name.

        Missing directories are created. Returns the animation, so that it still displays.
        ValueError is raised for another suffix, or a file that cannot be written.
        """
        output_path = Path(path).expanduser()
        if (suffix := output_path.suffix.lower()) not in OUTPUT_SUFFIXES:
            raise ValueError(f"Cannot save {path}: end the name in {', '.join(OUTPUT_SUFFIXES)}.")
        content = pluralize_count(len(self.scene.records), "frame")
        with TemporaryDirectory() as directory:  # a failure must not damage an existing file
            temporary_path = Path(directory, f"animation{suffix}")
            if suffix == ".gif":
                temporary_path.write_bytes(self.gif)
            elif suffix == ".mp4":
                self._write_mp4(temporary_path)
            else:
                self.scene.update(self.scene.records[-1])
                self.scene.figure.savefig(temporary_path, dpi=self.scene.figure.dpi)
                content = "the last frame"
            try:
                output_path.parent.mkdir(parents=True, exist_ok=True)
                output_path.write_bytes(temporary_path.read_bytes())
            except OSError as error:
                message = f"Cannot save {path}: {error.strerror}. Use another path."
                raise ValueError(message) from None
        print(f"Saved {path}: {content}.")
        return self

    def __repr__(self) -> str:
        return self.scene.description

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self.scene.make_bundle(self.gif)


def _crop_changes(
    frame: np.ndarray, previous: np.ndarray | None, palette: Image.Image
) -> tuple[Image.Image, tuple[int, int]]:
    """Return the changed pixels of an RGBA `frame` as a palette image, and that image's offset."""
    pixels = frame.view(np.uint32)[..., 0]
    mask = pixels != (~pixels if previous is None else previous.view(np.uint32)[..., 0])
    mask[0, 0] |= not mask.any()  # a GIF frame cannot be empty
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    colors = Image.fromarray(pixels[box][mask[box]].view(np.uint8).reshape(1, -1, 4)).convert("RGB")
    indices = np.full(mask[box].shape, TRANSPARENT_INDEX, np.uint8)
    indices[mask[box]] = np.asarray(colors.quantize(palette=palette, dither=Image.Dither.NONE))[0]
    return Image.fromarray(indices), (int(columns[0]), int(rows[0]))


def animate(
    run: gd.Run,
    every: int | None = None,
    steps: Steps = None,
    fps: float = 8,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
    planes: bool | None = None,
    *,
    layout: Layout = "overview",
    title: object = None,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Animation:
    """Return an Animation of `run` at its first step, every N-th and its last.

    `layout` is "overview" for the model, parameters and cost, or "fit" for the model alone in one
    16:9 panel. `fps` is frames per second, `size` is width and height in inches, and `dpi` is
    pixels per inch. `planes=False` shows two features as predicted against actual. The other
    options are those of `plots.fits`. ValueError is raised for an invalid option, over 1,000
    frames, or over 4,096 pixels a side.
    """
    drawable = DrawableRun(run)
    records = drawable.select_records(every, steps, default_count=60)
    if len(records) > MAX_FRAMES:
        span = run.steps[-1] - run.steps[0]
        choices = [n for n in drawable.list_valid_intervals() if 100 * n >= span]
        remedy = f"every={choices[0]}, which gives about 100" if choices else "fewer steps"
        raise ValueError(
            f"{len(records):,} frames exceed the limit of {MAX_FRAMES:,}. Use {remedy}."
        )
    if not (is_number(fps) and 0.1 <= fps <= 50):
        raise ValueError(f"fps is frames per second, from 0.1 to 50, not {fps!r}.")
    if layout not in ("overview", "fit") or (planes and layout == "fit"):
        raise ValueError(f'layout={layout!r}: use "overview", or "fit" without planes=True.')
    has_two_columns = layout == "overview" and x is not None and np.shape(x)[1:] == (2,)
    curve = ModelCurve(run.X, run.y, names, target, None if has_two_columns else x, feature)
    if planes is None:
        has_two_features = bool(curve.held_columns) and len(curve.feature_names) == 2
        planes = has_two_columns or (has_two_features and x is None and feature is None)
    if layout == "fit":
        scene: Scene = FitScene(drawable, records, curve, title)
    else:
        model = PlanePlot(run, names, target, x) if planes else curve
        scene = OverviewScene(drawable, records, model, title)
    _resize_figure(scene.figure, size, scene.figure.dpi if dpi is None else dpi)
    return Animation(scene, fps)


def _resize_figure(figure: Figure, size: tuple[float, float] | None, dpi: float) -> None:
    """Give `figure` size × dpi pixels. Below its default size, the text shrinks with it."""
    default = figure.get_size_inches()
    remedy = "Give size in inches, such as size=(12.8, 7.2) and dpi=150 for 1920 × 1080 pixels."
    inches = default if size is None else check_array("size", size, (1,), remedy)
    pixels = np.round(inches * check_array("dpi", dpi, (0,), remedy))
    if len(pixels) != 2 or dpi <= 0 or pixels.min() < 100 or pixels.max() > MAX_SIDE_PIXELS:
        raise ValueError(f"Each side must have from 100 to {MAX_SIDE_PIXELS:,} pixels. {remedy}")
    figure.set_dpi(dpi * min(1, *(inches / default)))
    figure.set_size_inches((pixels + 0.01) / figure.dpi)  # matplotlib rounds down


def animate_fit(
    x: ArrayLike,
    y: ArrayLike,
    every: int | None = None,
    lr: float | None = None,
    n_iter: int | None = None,
    *,
    title: object = None,
    names: Names = None,
    target: object = None,
    fps: float = 8,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Animation:
    """Fit a line to x (m,) and y (m,) in any units, print the settings, and return its Animation.

    Descent runs on standardised x, from a horizontal line below the data. By default `lr`
    converges in about 60 to 90 frames of `every` steps, and `n_iter` runs until converged.
    `names` and `target` default to the names of pandas columns. For other options see `animate`.
    ValueError is also raised if x is constant or has several columns, or if `lr` cannot converge.
    """
    (name,) = geometry.get_feature_names(_get_column_name(x, "x") if names is None else names, 1)
    target = _get_column_name(y, "y") if target is None else target
    X, y = check_data(gd.add_intercept(x), y, allow_column=True)
    if X.shape[1] != 2:
        raise ValueError(f"x has {X.shape[1] - 1} columns. Give one, as a line has one feature.")
    if not np.ptp(x := X[:, 1]):
        raise ValueError(f"Every value of {name} is {x[0]:g}. A line needs two different values.")
    every = None if every is None else check_count("every", every)
    n_iter = None if n_iter is None else check_count("n_iter", n_iter)
    if lr is None:
        steps_per_frame = max(n_iter / 60, 1) if n_iter else every or 1
        lr = theory.round_down(DECAY_PER_FRAME / steps_per_frame)
    quadratic = theory.QuadraticCost(gd.add_intercept((x - x.mean()) / x.std()), y.copy())
    y_range = np.ptp(y) or abs(y[0]) or 1
    start = np.array([y.min() - y_range / 4, 0])  # from y.min(), the line would only pivot
    descent = theory.ClosedFormDescent(quadratic, check_rate(lr), start)
    required = descent.count_steps(must_remain=True)
    if n_iter is None:
        if lr >= 2 or math.isinf(required):
            raise ValueError(f"lr={lr} cannot converge. Give a rate below 2, or give n_iter.")
        # Both curvatures are 1, so the intercept's error in the data's units shrinks by 1 − lr too.
        intercept = quadratic.minimizer @ [1, -x.mean() / x.std()]
        final_error = FIT_TOLERANCE * np.clip(abs(intercept), 1e-3 * y_range, y_range)
        log_ratio = math.log(final_error / max(abs(start[0] - intercept), y_range))
        n_iter = max(math.ceil(log_ratio / theory.compute_log_factors(np.array(lr))), int(required))
        every = every or geometry.choose_interval(n_iter, 100)
        n_iter += -n_iter % every
    every = every or geometry.choose_interval(n_iter, 100)
    run = descent.compute_run(n_iter, every)
    animation = animate(
        run, every, None, fps, size, dpi, layout="fit", title=title, names=name, target=target, x=x
    )
    print(
        f"Standardised {name}, and started from a horizontal line at {format_number(start[0])}.\n"
        f"Learning rate {format_number(lr)}, steps per frame {every:,}: "
        f"{'' if n_iter >= required else 'not '}converged after {pluralize_count(run.steps[-1])}."
    )
    return animation


def _get_column_name(values: object, default: str) -> str:
    """Return the name of a pandas Series or of a DataFrame's first column, or `default`."""
    name = next(iter(getattr(values, "columns", [getattr(values, "name", None)])), None)
    return default if name in (None, "") else str(name)
