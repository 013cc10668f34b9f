"""Equation (6) as text for the terminal, at the path from which a test still imports it."""

from collections.abc import Sequence

from svmgen.energy import EnergyEstimate
from svmgen.flow.describe.energy import energy_view
from svmgen.flow.render.terminal import print_sections


def show_energy(estimates: Sequence[EnergyEstimate]) -> None:
    print_sections(energy_view(estimates))
