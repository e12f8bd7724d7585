"""From a site and values for its unknowns to concentrations and heads."""

from gcsi_fast.simulators.native import Fields, Probes, Simulator
from gcsi_fast.simulators.prediction import as_site, check_simulator, simulate

__all__ = ["Fields", "Probes", "Simulator", "as_site", "check_simulator", "simulate"]
