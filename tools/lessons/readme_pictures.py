"""Redraw the pictures in the README and in docs/pictures.md."""

from pathlib import Path

import numpy as np

import gd
from gdlab import plots
from gdlab.animation import animate_fit
from gdlab.datasets import load

OUTPUT_DIRECTORY = Path(__file__).parents[2] / "docs/pictures"
X_LABEL, Y_LABEL = "flipper length (mm)", "body mass (g)"


def main() -> None:
    plots.theme()
    penguins = load("penguins").dropna(subset="body_mass_g")
    x, y = penguins["flipper_length_mm"], penguins["body_mass_g"]
    animation = animate_fit(x, y, every=10, names=X_LABEL, target=Y_LABEL)
    animation.save(OUTPUT_DIRECTORY / "fit.gif")
    X = gd.add_intercept((x - x.mean()) / x.std())
    figure, ax = plots.panels(size=(8, 5.8))
    run = gd.descend(X, y, lr=0.25, n_iter=20, start=np.array([2200, 2400]))
    plots.bowl(X, y, run.thetas, ax=ax, path=True)
    figure.savefig(OUTPUT_DIRECTORY / "bowl.png", dpi=110)


if __name__ == "__main__":
    main()
