"""Rerun random loops as their verdicts advise, and count the claims that do not hold."""

import re
from dataclasses import replace

import numpy as np
import pytest

import gd
from cases import lstsq
from gdlab.diagnosis import diagnose
from random_loops import make_random_loop

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]


def measure_excess_cost(loop, factor=1.0, multiple=1, **changes):
    """Return the median, over shuffles, of the mean excess cost in the last tenth of a rerun."""
    count = round(loop.update_count * multiple)
    rerun = replace(loop, lr=loop.lr * factor, update_count=count, **changes)
    X = gd.add_intercept(loop.x)
    offsets = rerun.simulate(seed_count=6)[0][:: loop.stride] - lstsq(X, loop.y)
    offsets = offsets[-max(1, len(offsets) // 10) :]
    with np.errstate(all="ignore"):
        costs = np.mean((offsets @ X.T) ** 2, axis=(0, 2)) / 2
    return np.median(np.where(np.isfinite(costs), costs, np.inf))


def list_advised_reruns(loop, verdict):
    """Yield the arguments of `measure_excess_cost` for each rerun that should come closer."""
    text = " ".join(verdict.sentences)
    if verdict.advice and verdict.advice.beta is None:
        multiple = (verdict.advice.steps or loop.update_count) / loop.update_count
        if multiple < 10 and "assumes that every step" not in text:
            yield {"factor": verdict.advice.factor, "multiple": max(multiple, 1)}
    if match := re.search(r"[Uu]se (?:a rate of (\S+)|your rate divided by (\d+)) for ten", text):
        factor = float(match[1]) / loop.lr if match[1] else 1 / int(match[2])
        yield {"factor": factor, "multiple": 10}
    if "un it for longer" in text:
        yield {"multiple": 10}
    if "lower the rate at the end" in text:
        yield {"multiple": 2, "drop_step": loop.update_count}


def list_false_claims(loop, verdict):
    """Yield each claim that is false of `loop`, which is correct and has a constant rate."""
    if verdict.mistake:
        yield f"the mistake is {verdict.mistake}"
    if verdict.optimizer not in (None, loop.optimizer):
        yield f"the optimizer is {verdict.optimizer}"
    if verdict.status == "converged":
        return
    excess_cost, zero_cost = measure_excess_cost(loop), np.mean(loop.y**2) / 2
    is_at_limit = verdict.advice and "not below the largest stable rate" in repr(verdict)
    is_growing = measure_excess_cost(loop, multiple=5) > zero_cost
    if verdict.status == "diverging" and not (is_growing or is_at_limit):
        yield "it is diverging"
    if verdict.status == "unfinished":
        for changes in list_advised_reruns(loop, verdict):
            if not measure_excess_cost(loop, **changes) < excess_cost:
                yield f"{changes} comes closer"


@pytest.mark.parametrize("first_seed", [0, 100])
def test_claims_about_correct_loops_hold(first_seed):
    false_claims = {}
    for seed in range(first_seed, first_seed + 100):
        loop = replace(make_random_loop(seed), schedule="constant", variation=None)
        verdict = diagnose(loop.record())
        if claims := list(list_false_claims(loop, verdict)):
            false_claims[seed] = claims
            assert "correct steps" not in " ".join(verdict.sentences), (seed, claims)
    # A verdict on unknown batches is an estimate, and six shuffles can disagree with the mean.
    assert len(false_claims) <= 2, false_claims


@pytest.mark.parametrize("seed", range(60))
def test_a_loop_that_is_called_correct_or_blamed_outright_is_so(seed):
    loop = make_random_loop(seed // 2, is_faulty=seed % 2)
    text = " ".join(diagnose(loop.record()).sentences)
    has_effect = loop.is_faulty and (loop.variation, loop.batch_size) != ("broadcast", 1)
    assert ("correct steps" if has_effect else "The code is at fault") not in text
