"""CPU time and memory of `check`, on seeded mutants of every reference and on endless loops."""

import ast
import linecache
import random
import resource
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gd
from gdlab.exercises import EXERCISES, Code, check

type Answer = tuple[str, Callable[..., object]]  # an exercise's name, and a function for it

OPERATORS = [ast.Add(), ast.Sub(), ast.Mult(), ast.Div(), ast.MatMult(), ast.Pow()]
WRAPPERS = ["np.r_[1.0, {}]", "[{}]", "np.sum({})", "({}).shape", "np.outer({0}, {0})", "({})[0]"]
ENDLESS_BODIES = {
    "an empty loop": "pass",
    "a loop that prints": "print(X)",
    "a loop that appends": "items.append(X + 1)",
    "a loop that doubles": "X = np.vstack([X, X])",
}


def define_function(source: str, name: str) -> Callable[..., object]:
    """Run `source` as a notebook cell, and return its function `name`."""
    filename = f"<cell {hash(source)}>"
    namespace: dict[str, Any] = {"np": np, "gd": gd}
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    exec(compile(source, filename, "exec"), namespace)
    function: Callable[..., object] = namespace[name]
    return function


def mutate(function: ast.FunctionDef, rng: random.Random) -> None:
    """Change one variable, operator, expression or statement of `function` at random."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    variables = [n for n in nodes if isinstance(n, ast.Name) and n.id not in ("np", "gd")]
    match node := rng.choice(
        [*variables, *(n for n in nodes if isinstance(n, ast.BinOp | ast.stmt))]
    ):
        case ast.Name():
            node.id = rng.choice(variables).id
        case ast.BinOp():
            node.op = rng.choice(OPERATORS)
        case ast.Assign(value=ast.expr() as value) | ast.Return(value=ast.expr() as value):
            node.value = ast.parse(
                rng.choice(WRAPPERS).format(ast.unparse(value)), mode="eval"
            ).body
        case ast.For() | ast.If():
            node.body[rng.randrange(len(node.body))] = ast.Pass()


def generate_answers(count: int) -> Iterator[Answer]:
    """Yield `count` mutants, with one or two changes, of each reference function."""
    for name, exercise in EXERCISES.items():
        rng = random.Random(name)
        for _ in range(count if isinstance(exercise, Code) else 0):
            tree = ast.parse(exercise.format_answer())
            assert isinstance(function := tree.body[-1], ast.FunctionDef)
            for _ in range(rng.choice([1, 1, 2])):
                mutate(function, rng)
            yield name, define_function(ast.unparse(tree), function.name)


def print_cpu_times(label: str, answers: list[Answer]) -> None:
    times = []
    for name, answer in answers:
        start = time.process_time()
        check(name, answer)
        times.append(1e3 * (time.process_time() - start))
    median, high, worst = np.percentile(times, [50, 90, 100])
    print(f"  {label:<28}{len(times):6}{median:9.0f} ms{high:9.0f} ms{worst:9.0f} ms", flush=True)


def main() -> None:
    baseline_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  {'':<28}{'checks':>6}{'median':>12}{'90%':>12}{'worst':>12}")
    references = [(name, e.answer) for name, e in EXERCISES.items() if isinstance(e, Code)]
    print_cpu_times("correct answers", references)
    print_cpu_times("mutants of the references", list(generate_answers(10)))
    for label, body in ENDLESS_BODIES.items():
        source = f"def cost(X, y, theta):\n    items = []\n    while True:\n        {body}"
        print_cpu_times(label, [("cost", define_function(source, "cost"))])
    added_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - baseline_kb
    print(f"  peak memory added (run this part alone): {added_kb / 1e3:.0f} MB")
