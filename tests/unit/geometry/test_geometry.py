import numpy as np
import pytest
from numpy.testing import assert_allclose

import gd
from cases import limit, line_data, lstsq
from gdlab import geometry, optimizers, theory
from gdlab.geometry import Camera, CostMap, CostSurface, DrawableRun, ModelCurve
from gdlab.theory import QuadraticCost

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()


def make_run(recorded):
    return gd.record(X, Y, np.zeros((len(recorded), 2)), steps=recorded)


@pytest.mark.parametrize(
    ("recorded", "every", "expected"),
    [
        (range(0, 30, 4), 8, [0, 8, 16, 24, 28]),
        (range(1, 26), 10, [1, 10, 20, 25]),
        (range(1, 42, 10), 20, [1, 21, 41]),
        (range(100, 501, 100), 200, [100, 200, 400, 500]),
        ([0, 1, 5, 10, 11], 5, [0, 5, 10, 11]),
        ([7], 3, [7]),
    ],
)
def test_every_draws_what_was_asked(recorded, every, expected):
    run = make_run(recorded)
    assert run.steps[DrawableRun(run).select_records(every)].tolist() == expected


def test_an_every_that_was_not_recorded_is_refused_with_some_that_were():
    with pytest.raises(ValueError, match="every=4, every=8, every=20 or"):
        DrawableRun(make_run(range(0, 41, 4))).select_records(5)


@pytest.mark.parametrize("seed", range(30))
def test_any_recording_has_a_default_and_only_true_choices(seed):
    rng = np.random.default_rng(seed)
    gaps = rng.integers(1, 9, 300) if seed % 2 else np.full(rng.integers(1, 300), seed + 1)
    run = make_run(rng.integers(0, 3) + np.cumsum(gaps) - gaps[0])
    for choice in (None, "log"):
        records = DrawableRun(run).select_records(steps=choice)
        assert len(records) <= 18 and records[0] == 0 and records[-1] == len(gaps) - 1
    for every in DrawableRun(run).list_valid_intervals():
        intervals = np.diff(run.steps[DrawableRun(run).select_records(every)])
        assert (intervals[1:-1] == every).all() and (intervals <= every).all()


@pytest.mark.parametrize("n", [1801, 20_000, 20_001, 300_000])
def test_downsampling_keeps_both_extremes_of_every_bin_and_any_spike(n):
    values = theory.leap(X, Y, (1 - 2 / n) * limit(X), n).thetas[:, 0] - lstsq(X, Y)[0]
    values[n // 3] = 99
    recorded = geometry.downsample_min_max(values)
    assert len(recorded) < 2500 and n // 3 in recorded
    for start in range(n // 2, n - n // 200, n // 200):
        window = values[recorded[(recorded >= start) & (recorded < start + n // 200)]]
        size = abs(values[start])
        assert window.min() < -0.9 * size and window.max() > 0.9 * size


def compute_powers(x, degree):
    return np.vander(x, degree + 1, increasing=True)[:, 1:]


TERMS = {
    "parabola": (lambda x: compute_powers(x, 2), 4),
    "highest power first": (lambda x: compute_powers(x, 4)[:, ::-1], 8),
    "more powers than points": (lambda x: compute_powers(x, 12), 10),
    "powers about the middle": (lambda x: compute_powers((x - 3) / 2, 9), 10),
    "log": (lambda x: np.log(x)[:, None], 5),
    "roots and reciprocals": (lambda x: np.c_[np.sqrt(x), 1 / x], 6),
    "Legendre": (lambda x: np.polynomial.legendre.legvander(x / 3 - 1, 6)[:, 1:], 14),
    "sines": (lambda x: np.c_[np.sin(1.7 * x + 1), np.cos(3.1 * x), x], 150),
    "few points on a wave": (lambda x: np.c_[np.sin(2.2 * x + 1), np.cos(0.8 * x)], 9),
    "bumps": (lambda x: np.exp(-((x[:, None] - [2, 3, 4]) ** 2)), 80),
    "a corner": (lambda x: np.c_[x, abs(x - 3)], 400),
}


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("standardised", [False, True])
def test_the_curve_is_the_models_own_between_the_points(name, standardised):
    terms, m = TERMS[name]
    for seed in range(5):
        x = np.random.default_rng(seed).uniform(1, 5, m)
        mean, std = (terms(x).mean(axis=0), terms(x).std(axis=0)) if standardised else (0, 1)
        curve = ModelCurve(gd.add_intercept((terms(x) - mean) / std), x, x=x)
        expected = gd.add_intercept((terms(curve.grid) - mean) / std)
        assert not curve.held_columns and not curve.is_straight
        assert (
            abs(curve.design - expected) <= (0.01 if m > 50 else 1e-6) * abs(expected).max(0)
        ).all()


@pytest.mark.parametrize(("degree", "m"), [(2, 5), (3, 200), (9, 10), (15, 12)])
@pytest.mark.parametrize("order", [1, -1])
def test_standardised_powers_are_recognised_without_x(degree, m, order):
    x = np.random.default_rng(degree).uniform(-1, 3, m)
    mean, std = compute_powers(x, degree).mean(axis=0), compute_powers(x, degree).std(axis=0)
    curve = ModelCurve(gd.add_intercept((compute_powers(x, degree) - mean) / std)[:, ::order], x)
    expected = (compute_powers(curve.grid * std[0] + mean[0], degree) - mean) / std
    assert_allclose(curve.design, gd.add_intercept(expected)[:, ::order], atol=1e-7)


@pytest.mark.parametrize("x", [np.linspace(-1, 2, 9), np.linspace(1960, 2001, 500)])
@pytest.mark.parametrize("order", [1, -1])
def test_powers_that_were_float32_are_recognised(x, order):
    terms = compute_powers(x, 3).astype(np.float32)
    X = gd.add_intercept((terms - terms.mean(axis=0)) / terms.std(axis=0))
    curve = ModelCurve(X[:, ::order], x)
    assert not curve.held_columns and not curve.is_straight
    assert_allclose(curve.x, X[:, 1], atol=0.02)  # the powers of years are as close as that


@pytest.mark.slow
@pytest.mark.parametrize("m", [12, 40, 3000])
def test_a_reordered_x_is_refused_and_a_second_feature_is_held(m):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 5, m)
        swapped = x.copy()
        swapped[[x.argmin(), x.argmax()]] = x.max(), x.min()
        for wrong in (np.sort(x), x[::-1], swapped):
            with pytest.raises(ValueError, match="not a function"):
                ModelCurve(gd.add_intercept(compute_powers(x, 2)), x, x=wrong)
        curve = ModelCurve(gd.add_intercept(np.c_[x, x + 0.3 * rng.normal(size=m)]), x, x=x)
        assert curve.held_columns == [2] and curve.is_straight


@pytest.mark.slow
@pytest.mark.parametrize("m", [3, 4, 5, 50])
@pytest.mark.parametrize("term", [lambda x: 2 - x / 3, np.log, np.reciprocal, np.square])
def test_a_sorted_x_is_refused_however_few_the_rows_and_if_they_were_falling(m, term):
    for seed in range(10):
        x = np.random.default_rng(seed).uniform(1, 5, m)
        for rows in (x, np.sort(x)[::-1]):
            X = gd.add_intercept(term(rows))
            assert ModelCurve(X, rows, x=rows).held_columns == []
            if (np.diff(rows) < 0).any():
                with pytest.raises(ValueError, match="not a function"):
                    ModelCurve(X, rows, x=np.sort(rows))


@pytest.mark.parametrize("x", [[1.0, 2], [1.0, 2, 3, 4], [1.0, 2, 4, 8], [1.0, 2, 7]])
@pytest.mark.parametrize("term", [np.negative, lambda x: np.exp(-x), lambda x: x**-2])
def test_a_column_that_really_falls_with_x_is_accepted(x, term):
    x = np.array(x)
    curve = ModelCurve(gd.add_intercept(term(x)), x, x=x)
    assert_allclose(np.interp(x, curve.grid, curve.design[:, 1]), term(x))


@pytest.mark.slow
def test_a_model_of_over_100_terms_is_drawn_whole():
    x, centres = np.linspace(0, 10, 300), np.linspace(0, 10, 110)
    curve = ModelCurve(gd.add_intercept(np.exp(-((x[:, None] - centres) ** 2))), x, x=x)
    assert curve.held_columns == []
    assert_allclose(curve.design[:, 1:], np.exp(-((curve.grid[:, None] - centres) ** 2)), atol=1e-3)


def generate_stable_runs(seed):
    """At stable rates, but from the answer or beside it, or with momentum's widest swings."""
    rng = np.random.default_rng(seed)
    X = gd.add_intercept(rng.uniform(0, 3, 30))
    for y in (X @ rng.normal(size=2), np.full(30, rng.normal())):
        for start in lstsq(X, y) + np.outer([0, 1e-6], rng.normal(size=2)):
            yield gd.descend(X, y, 0.9 * limit(X), 50, start)
            yield optimizers.minibatch(X, y, 0.3 * limit(X), 2, 1, seed, start=start)
        for n_iter in (10, 20, 40):
            yield optimizers.momentum(X, y, 1.949 * limit(X), n_iter, 0.95)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_a_correct_run_has_not_diverged_and_is_drawn_to_its_end(seed):
    for run in generate_stable_runs(seed):
        drawable = DrawableRun(run)
        assert drawable.divergence_note == ""
        assert drawable.last_visible_record == len(run.steps) - 1
        assert run.beta or (drawable.select_visible_thetas() == run.theta).all(axis=1).any()


@pytest.mark.parametrize("start", [np.zeros(2), lstsq(X, Y) + 1e-3, np.full(2, 1e4)])
def test_the_note_on_a_run_that_diverged_is_true(start):
    for run in (
        gd.descend(X, Y, 1.2 * limit(X), 60, start),
        optimizers.momentum(X, Y, 1.7 * limit(X), 60, 0.5, start),
    ):
        note = DrawableRun(run).divergence_note
        reference = run.costs[0] if "its first value" in note else gd.cost(X, Y, np.zeros(2))
        k = np.flatnonzero(run.costs <= 100 * reference)[-1] + 1
        assert f"from step {k}, the cost is over 100 times" in note


def make_random_problem(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(rng.uniform(-3, 3), 1, 20) * 10 ** rng.uniform(-2, 2)
    X = gd.add_intercept(x)
    y = (x / x.std() + rng.normal(size=20)) * 10 ** rng.uniform(-3, 3)
    return X, y, lstsq(X, y) + rng.normal(size=(4, 2)) * y.std() / [1, x.std()]


@pytest.mark.parametrize("seed", range(10))
def test_contours_are_evenly_spaced_in_cost_and_darken_outwards(seed):
    X, y, thetas = make_random_problem(seed)
    cost_map = CostMap(QuadraticCost(X, y))
    contours = cost_map.compute_contours(cost_map.compute_view(thetas))
    increments = np.diff([contour.cost for contour in contours])
    assert len(contours) >= 6
    assert_allclose(increments, increments[0])
    assert (np.diff([sum(bytes.fromhex(contour.fill[1:])) for contour in contours]) > 0).all()
    for contour in contours:
        assert_allclose([gd.cost(X, y, theta) for theta in contour.points[::11]], contour.cost)
        assert float(contour.label.replace(",", "")) == pytest.approx(contour.cost)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_mesh_is_the_cost_and_no_marked_point_looks_lower_than_the_star(seed):
    X, y, thetas = make_random_problem(seed)
    surface = CostSurface(CostMap(QuadraticCost(X, y)), thetas)
    for *theta, cost in surface.mesh[::37, 2]:
        assert gd.cost(X, y, theta) == pytest.approx(cost)
    camera = Camera(surface.limits, *surface.choose_angles())
    rim = camera.project(surface.contours[-1, :-1])
    assert rim[:, 1].mean() == pytest.approx(camera.project_axes()[2].ends[1, 1], abs=0.02)
    assert camera.project(surface.points)[:, 1].min() > camera.project(surface.minimum)[1] - 0.004


def test_a_rank_deficient_surface_has_a_line_of_minima():
    X, y = gd.add_intercept([2, 2, 2]), np.array([1.0, 2, 4])
    surface = CostSurface(CostMap(QuadraticCost(X, y)), np.zeros((1, 2)))
    bottom = surface.mesh[:48, 0]
    assert np.ptp(bottom[:, :2], axis=0).min() > 0.5
    assert_allclose([gd.cost(X, y, point[:2]) for point in bottom], gd.cost(X, y, lstsq(X, y)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_points_of_equal_cost_are_projected_to_equal_heights(seed):
    X, y, thetas = make_random_problem(seed)
    mirrored = np.array([thetas[0], 2 * lstsq(X, y) - thetas[0]])
    surface = CostSurface(CostMap(QuadraticCost(X, y)), mirrored)
    heights = Camera(surface.limits, *surface.choose_angles()).project(surface.points)[:, 1]
    assert np.ptp(heights) < 0.01
