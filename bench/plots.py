"""Draws the rows that carry numbers."""

import importlib
from pathlib import Path
from typing import Any

from rig import Row

OURS, OTHERS = "#0b7285", "#868e96"


def draw(rows: list[Row], directory: Path) -> None:
    # Imported by name: it has no type stubs, and takes a second to load.
    importlib.import_module("matplotlib").use("Agg")
    pyplot: Any = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})

    if races := [row for row in rows if "driftless" in row.numbers]:
        figure, axes = pyplot.subplots(1, len(races), figsize=(9, 2.6), sharey=True)
        for axis, row in zip(axes, races):
            names, seconds = zip(*row.numbers.items())
            colours = [OURS if name == "driftless" else OTHERS for name in names]
            bars = axis.barh(names, seconds, color=colours)
            axis.bar_label(bars, fmt="%.2f s", padding=3)
            axis.set(title=row.workload.split(", ", 1)[1], xlim=(0, 1.4 * max(seconds)), xticks=[])
        axes[0].invert_yaxis()
        figure.suptitle("First sync into a folder, until it is durable")
        figure.tight_layout()
        figure.savefig(directory / "first-sync.png", dpi=100)

    if sizes := [row.numbers for row in rows if "entries" in row.numbers]:
        figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.2))
        for axis, unit in zip(axes, ("seconds", "megabytes")):
            for method, label in (("tree", "stored tree"), ("rebuild", "rebuilt each round")):
                values = [size[f"{method} {unit}"] for size in sizes]
                colour = OURS if method == "tree" else OTHERS
                axis.loglog([s["entries"] for s in sizes], values, "o-", label=label, color=colour)
            axis.set(xlabel="entries", ylabel=unit)
        axes[0].legend(frameon=False)
        figure.suptitle("One side's work to find ten differences")
        figure.tight_layout()
        figure.savefig(directory / "reconciliation.png", dpi=100)
