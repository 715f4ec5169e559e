import pytest

from gdlab.exercises import EXERCISES, Session, use_session


@pytest.fixture(autouse=True)
def new_learner(tmp_path, monkeypatch):
    """Give each test an empty directory and session, and remove the exercises that it defines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    names = set(EXERCISES)
    with use_session(Session()):
        yield
    for name in set(EXERCISES) - names:
        del EXERCISES[name]
