"""From a site and values for its unknowns to concentrations and heads."""

from gcsi_fast.simulators.choice import SimulatorChoice, runs_externally
from gcsi_fast.simulators.full_runs import FullRuns
from gcsi_fast.simulators.native import Fields, Probes, Simulator
from gcsi_fast.simulators.prediction import as_site, check_simulator, simulate

__all__ = [
    "Fields",
    "FullRuns",
    "Probes",
    "Simulator",
    "SimulatorChoice",
    "as_site",
    "check_simulator",
    "runs_externally",
    "simulate",
]
