"""From a site and values for its unknowns to concentrations and heads."""

from gcsi_fast.simulators.choice import SimulatorChoice, runs_externally
from gcsi_fast.simulators.full_runs import FullRuns
from gcsi_fast.simulators.native import Fields, Probes, Simulator
from gcsi_fast.simulators.prediction import as_site, simulate

__all__ = [
    "Fields",
    "FullRuns",
    "Probes",
    "Simulator",
    "SimulatorChoice",
    "as_site",
    "runs_externally",
    "simulate",
]
