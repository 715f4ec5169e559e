"""The point at which an affine loop ends, found from its records alone.

It depends on the gradient, but not on the rate or on the spacing of the records.
"""

from dataclasses import replace

import numpy as np

from gdlab.diagnosis import multi_step
from gdlab.diagnosis.gradient_models import build_ridge_data, list_parts
from gdlab.diagnosis.loop_description import LoopClassification, list_usual_rates
from gdlab.diagnosis.single_step import solve_linear
from gdlab.diagnosis.trajectory import MIN_SIGNAL_TO_NOISE, Trajectory
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost


def extrapolate_endpoint(trajectory: Trajectory) -> np.ndarray | None:
    """Return the fixed point of a stable affine loop, if it clearly is not least squares.

    In such a loop theta is an affine function of the next move, and the fixed point has no move.
    """
    quadratic, thetas = trajectory.quadratic, trajectory.get_evenly_spaced()[:-1]
    deltas = np.diff(thetas, axis=0)
    if not (trajectory.is_affine and deltas.any()) or len(deltas) < thetas.shape[1] + 3:
        return None
    design = np.column_stack([deltas / abs(deltas).max(), np.ones(len(deltas))])
    inverse = np.linalg.pinv(design, 0)
    coefficients = inverse @ thetas[:-1]
    endpoint, residuals = coefficients[-1], abs(design @ coefficients - thetas[:-1]).max(axis=0)
    error = quadratic.compute_relative_errors(residuals * abs(inverse[-1]).sum()).max()
    factors = np.linalg.eigvals(np.linalg.lstsq(deltas[:-1], deltas[1:], 1e-6)[0])
    # Correct descent also stops, or seems to, where rounding hides its next move.
    first, last = np.linalg.norm(
        quadratic.compute_gradients(np.array([thetas[0], endpoint])), axis=1
    )
    noise = trajectory.rounding + trajectory.precision * abs(endpoint).max()
    is_resolved = abs(deltas[0]).max() * last / first > MIN_SIGNAL_TO_NOISE * noise
    is_precise = error < min(CONVERGENCE_TOLERANCE, trajectory.compute_distance(endpoint) / 100)
    # With an L1 penalty, the loop is affine only until a parameter changes sign.
    keeps_signs = np.all(endpoint * trajectory.run.theta >= 0)
    is_stable = abs(factors).max() < 1
    return endpoint if is_resolved and is_precise and is_stable and keeps_signs else None


def match_other_minimum(trajectory: Trajectory) -> LoopClassification | None:
    """Match plain descent on a cost whose minimum is the endpoint: a ridge, or on another y."""
    run, quadratic = trajectory.run, trajectory.quadratic
    if trajectory.rounding or (endpoint := extrapolate_endpoint(trajectory)) is None:
        return None
    variants = [("other_y", (run.X, run.y + run.X @ (endpoint - quadratic.minimizer)))]
    for part in list_parts(trajectory)[:2]:
        (weight,), _ = solve_linear(quadratic.compute_gradients(endpoint), [-endpoint * part])
        variants += [("ridge", build_ridge_data(run, weight * part))] if weight > 0 else []
    for label, data in reversed(variants):
        cost = QuadraticCost(*data)
        rates = list_usual_rates(run.lr, len(run.y))
        match multi_step.match_descent(Trajectory(run, cost), rates):
            case [loop] if loop.rate > 0:
                return replace(loop, labels=(label,), variant_cost=cost)
    return None
