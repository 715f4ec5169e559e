from pathlib import Path

import pytest

from gdlab.exercises import EXERCISES

OWN_EXERCISES = r"""
from gdlab.exercises import Choice, Number, Paper, with_variants


@with_variants(price=range(2, 50))
def own_paper(price):
    paper = Paper(f"Is <b> *2* ${price} or $1?", 2 * price, hints=["Double."], why="Doubled.")
    paper.mistake("kept", "Double <it>.", price)
    return paper


question = "Pick $x$.\n\n- **a.** A\n- **b.** B"
choice = Choice("own_choice", "b", hints=["No."], why="Yes.", question=question)
choice.mistake("first", "Not that.", "a")
Number("own_unasked", 1, hints=["One."], why="One.")
"""


@pytest.fixture
def own_exercises(tmp_path):
    """Write a teacher's file of exercises, and unregister them afterwards."""
    Path(tmp_path, "own.py").write_text(OWN_EXERCISES)
    yield ["--lessons", "none", "--exercises", str(tmp_path / "own.py")]
    for name in ("own_paper", "own_choice", "own_unasked"):
        EXERCISES.pop(name, None)
