import io
import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence

import gd
from cases import line_data
from gdlab import theory
from gdlab.animation import OUTPUT_SUFFIXES, animate, animate_fit

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["overview", "fit"])
def test_each_gif_frame_is_a_full_redraw_at_its_step(layout, tmp_path):
    scene = (
        animate(gd.descend(X, Y, 1.4, 10), 3, dpi=50, layout=layout).save(tmp_path / "a.gif").scene
    )
    with Image.open(tmp_path / "a.gif") as gif:
        for frame, step in zip(ImageSequence.Iterator(gif), [0, 3, 6, 9, 10], strict=True):
            scene.update(step)
            scene.figure.canvas.draw()
            expected = np.asarray(scene.figure.canvas.buffer_rgba())[..., :3]
            actual = np.asarray(frame.convert("RGB"), int)
            assert (abs(actual - expected) > 40).mean() < 1e-3 and (actual[0, 0] == 255).all()
    assert not plt.get_fignums()


def test_an_animation_needs_nothing_outside_the_notebook():
    output = animate(gd.descend(X, Y, 1, 2))._repr_mimebundle_()
    assert (
        output["text/html"].startswith('<img src="data:image/gif')
        and "3 frames" in output["text/plain"]
    )


def test_an_excessive_frame_count_is_refused():
    with pytest.raises(ValueError, match="every=1000,"):
        animate(theory.leap(X, Y, 0.001, 100_000), every=1)


@pytest.mark.slow
@pytest.mark.parametrize("fps", [6, 40, 50])
def test_a_gif_plays_at_the_speed_asked_for(fps):
    animation = animate(gd.descend(X, Y, 0.1, 12), every=1, fps=fps, dpi=40)
    with Image.open(io.BytesIO(animation.gif)) as gif:
        times = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)][:-1]
    assert abs(sum(times) - 12_000 / fps) <= 5
    assert min(times) >= 20  # browsers slow down anything quicker


@pytest.mark.slow
@pytest.mark.parametrize(("size", "dpi"), [((12.8, 7.2), 50), ((4, 3), 100), ((5.1, 2.3), 70)])
def test_size_and_resolution(size, dpi):
    animation = animate(gd.descend(X, Y, 1, 1), size=size, dpi=dpi)
    assert Image.open(io.BytesIO(animation.gif)).size == (
        round(size[0] * dpi),
        round(size[1] * dpi),
    )


@pytest.mark.slow
@pytest.mark.parametrize("size", [(8, 4), (7.98, 3.98)])
def test_an_mp4_has_the_frames_size_and_speed(size, tmp_path, capsys, caplog):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    animation = animate(gd.descend(X, Y, 1, 4), fps=3, size=size, dpi=50)
    assert animation.save(tmp_path / "-a b.mp4") is animation
    assert "-a b.mp4: 5 frames" in capsys.readouterr().out
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # ffmpeg's pipes
        metadata, *frames = ffmpeg.read_frames(tmp_path / "-a b.mp4")
    assert (metadata["size"], metadata["fps"], len(frames)) == ((400, 200), 3, 4 + 2 * 3)
    last = np.frombuffer(frames[-1], np.uint8).reshape(200, 400, 3).astype(int)
    expected = animation.scene.render_frame(4)[..., :3]  # an odd side is padded
    assert abs(last[: expected.shape[0], : expected.shape[1]] - expected).mean() < 3
    assert not caplog.records


def test_without_ffmpeg_the_remedy_is_named_and_no_file_is_touched(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(ValueError, match="install imageio-ffmpeg"):
        animate(gd.descend(X, Y, 1, 1), dpi=40).save(tmp_path / "run.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_two_features_play_as_a_plane():
    run = gd.descend(np.column_stack([X, np.random.default_rng(0).normal(size=1000)]), Y, 0.5, 3)
    animation = animate(run, dpi=40)
    assert "in 3D" in repr(animation) and "in 3D" not in repr(animate(run, planes=False, dpi=40))
    first, last = (animation.scene.render_frame(k)[30:, 200:] for k in (0, 3))
    assert (first != last).mean() > 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (1920, 1080)}, "inches"),
        ({"size": 5}, "inches"),
        ({"dpi": 0}, "pixels"),
        ({"fps": "8"}, "frames per second"),
        ({"layout": "line"}, "overview"),
        ({"planes": True}, "two features"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        animate(gd.descend(X, Y, 1, 100), **options)
    assert not plt.get_fignums()


def evaluate_equation(equation, x):
    """Evaluate the right-hand side of a displayed polynomial."""
    terms = equation.split(" = ")[1].replace(",", "").replace("− ", "+ -").replace("−", "-")
    return np.polyval([float(term.split()[0]) for term in terms.split(" + ")][::-1], x)


RNG = np.random.default_rng(0)
COLUMNS = {
    "years": (np.arange(1960.0, 2025), 1.6, -2800, 3),
    "millions": (RNG.uniform(40, 300, 200), 31_000, 2e5, 8e5),
    "five points": (np.arange(1.0, 6), -2, 11, 1),
    "100,000 points": (RNG.normal(50, 10, 100_000), -3, 0, 20),
    "timestamps": (1.7e9 + RNG.uniform(0, 3600, 50), 1e-3, -1.7e6, 0.5),
    "tiny": (RNG.uniform(0, 1e-7, 50), 2e-3, 1e-9, 1e-11),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", COLUMNS)
def test_animate_fit_ends_at_least_squares_in_the_datas_units(name, capsys):
    x, slope, intercept, noise = COLUMNS[name]
    y = intercept + slope * x + np.random.default_rng(1).normal(0, noise, len(x))
    animation = animate_fit(x, y, every=7, dpi=30)
    expected = np.polynomial.Polynomial.fit(x, y, 1)
    assert abs(evaluate_equation(animation.equation, x) - expected(x)).max() < 0.01 * np.ptp(y)
    assert evaluate_equation(animation.equation, 0) == pytest.approx(expected(0), rel=6e-4)
    run = animation.run
    assert set(np.diff(run.steps)) == {7} and 40 < len(run.steps) < 130
    progress = (run.thetas[3] - run.thetas[0]) / (run.theta - run.thetas[0])
    assert ((progress > 0.2) & (progress < 0.8)).all()  # the height and the slope both still move
    output = capsys.readouterr().out
    assert f"rate {run.lr}," in output and f": converged after {run.steps[-1]} steps" in output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "expected"), [([3, 6, 6], "2 + 1.5"), ([2, 4, 6], "0 + 2"), ([-5, -5, -5], "−5 + 0")]
)
def test_exact_coefficients_are_written_exactly(y, expected):
    assert animate_fit([1, 2, 3], y, dpi=30).equation == f"y = {expected} × x"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"n_iter": 5}, {"lr": 2.5, "n_iter": 40}])
def test_animate_fit_says_when_it_has_not_converged(options, capsys):
    assert animate_fit(X[:, 1], Y, dpi=30, **options).run.steps[-1] == options["n_iter"]
    assert "not converged" in capsys.readouterr().out


def test_the_fit_layout_shows_the_step_its_equation_and_the_earlier_lines():
    x = np.linspace(1990, 2020, 30)
    design = np.vander((x - 2005) / 15, 4)
    run = gd.descend(design, design @ [3, -2, 1, 5], 0.5, 20)
    scene = animate(run, every=5, layout="fit", x=x, dpi=30).scene
    scene.update(10)
    assert scene.figure.canvas.get_width_height() == (384, 216)
    assert scene.status[0].text == "step 10" and len(scene.trail.get_segments()) == 2
    assert float(scene.status[1].text.split()[1]) == pytest.approx(run.costs[10], rel=1e-3)
    errors = evaluate_equation(scene.equation.text, x) - design @ run.thetas[10]
    assert abs(errors).max() < 0.01 * np.ptp(run.y)


def test_a_curve_that_is_no_polynomial_is_given_as_theta():
    x = np.linspace(0.01, 9, 30)
    run = gd.record(gd.add_intercept(np.log(x)), x, [[1500, -2]])
    assert animate(run, layout="fit", x=x, dpi=30).equation == "θ = (1500, −2)"


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["overview", "fit"])
def test_a_title_stays_text(layout):
    title = r"From $1 to $2 \bad{"
    figure = animate(gd.descend(X, Y, 1, 1), layout=layout, title=title, dpi=30).scene.figure
    assert figure.get_suptitle().startswith(title) and not figure.texts[0].get_parse_math()


def test_pandas_columns_give_their_names():
    table = pd.DataFrame({2020: [1, 2, 3], "$ per $": [3, 6, 6]})
    for x in (table[2020], table[[2020]]):
        assert animate_fit(x, table["$ per $"], dpi=30).equation == "$ per $ = 2 + 1.5 × 2020"


@pytest.mark.slow
def test_a_still_is_the_last_frame(tmp_path):
    animation = animate_fit([1, 2, 3], [3, 6, 6], n_iter=4, dpi=30)
    for suffix, signature in [(".svg", b"<?xml"), (".PDF", b"%PDF"), (".png", b"\x89PNG")]:
        animation.save(tmp_path / f"fit{suffix}")
        assert (tmp_path / f"fit{suffix}").read_bytes().startswith(signature)
    *_, expected = animation.scene.render_frames()
    with Image.open(tmp_path / "fit.png") as image:
        assert abs(np.asarray(image, int) - expected).mean() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fit.txt", "taken.gif", "file/a.png"])
def test_a_path_that_cannot_be_written_is_named(name, tmp_path):
    (tmp_path / "taken.gif").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=f"Cannot save .*{name}"):
        animate(gd.descend(X, Y, 1, 1), layout="fit", dpi=20).save(tmp_path / name)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
def test_save_creates_missing_directories(suffix, tmp_path):
    if suffix == ".mp4":
        pytest.importorskip("imageio_ffmpeg")
    path = tmp_path / "new" / "nested" / f"fit{suffix}"
    animate(gd.descend(X, Y, 1, 1), layout="fit", dpi=20).save(path)
    assert path.stat().st_size > 0


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([4, 4, 4], {}, "Every value of x is 4"),
        ([[1, 2], [3, 4], [5, 7]], {}, "2 columns"),
        ([1, 2, np.nan], {}, "row 2"),
        ([1, 2, 3], {"lr": 2}, "below 2"),
        ([1, 2, 3], {"every": 0}, "every"),
        ([1, 2, 3], {"every": 1, "lr": 1e-4}, "Use every="),
    ],
)
def test_animate_fit_rejects_bad_input(x, options, message):
    with pytest.raises(ValueError, match=message):
        animate_fit(x, [3, 6, 6], **options)
