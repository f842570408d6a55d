"""What must be said of a model before any of its answers."""

from collections.abc import Sequence

from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder

AT_CHANCE = "This model scored no better than chance, so do not rely on its answers."
SYNTHETIC = "This model was trained on synthetic leaves, not on real plants."


def cautions_about(runs: Sequence[RunFolder]) -> list[str]:
    cautions = []
    if sum(map(_at_chance, runs)) > len(runs) / 2:
        cautions.append(AT_CHANCE)
    if read_description(runs[0]).synthetic:
        cautions.append(SYNTHETIC)
    return cautions


def _at_chance(run: RunFolder) -> bool:
    # The scores come first, as a model.json of format 1 does not say.
    if run.finished:
        return run.read_metrics().held_out.at_chance
    return read_description(run).at_chance
