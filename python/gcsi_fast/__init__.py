"""Groundwater contaminant source identification.

Each name loads its module when first used, so that importing the package stays quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gcsi_fast.batches import Batch as Batch
    from gcsi_fast.batches import batch as batch
    from gcsi_fast.batches import merge as merge
    from gcsi_fast.direct_inversion import DirectResult as DirectResult
    from gcsi_fast.direct_inversion import Estimates as Estimates
    from gcsi_fast.direct_inversion import Inverter as Inverter
    from gcsi_fast.direct_inversion import direct as direct
    from gcsi_fast.direct_inversion import train_inverter as train_inverter
    from gcsi_fast.errors import InputError as InputError
    from gcsi_fast.examples import example as example
    from gcsi_fast.forecasts import Forecast as Forecast
    from gcsi_fast.forecasts import forecast as forecast
    from gcsi_fast.hypercube import latin_hypercube as latin_hypercube
    from gcsi_fast.inference.optimize import OptimizeResult as OptimizeResult
    from gcsi_fast.inference.optimize import minimize as minimize
    from gcsi_fast.inference.sample import Samples as Samples
    from gcsi_fast.inference.sample import sample as sample
    from gcsi_fast.information import info as info
    from gcsi_fast.models import Misfit as Misfit
    from gcsi_fast.models import Model as Model
    from gcsi_fast.preparation import SiteCheck as SiteCheck
    from gcsi_fast.preparation import check as check
    from gcsi_fast.preparation import init as init
    from gcsi_fast.regional.quality import Classified as Classified
    from gcsi_fast.regional.quality import HybridClassifier as HybridClassifier
    from gcsi_fast.regional.quality import NetworkClassifier as NetworkClassifier
    from gcsi_fast.regional.quality import OrdinalRegression as OrdinalRegression
    from gcsi_fast.regional.quality import Quality as Quality
    from gcsi_fast.regional.quality import load_classifier as load_classifier
    from gcsi_fast.regional.quality import quality as quality
    from gcsi_fast.regional.vulnerability import Assessment as Assessment
    from gcsi_fast.regional.vulnerability import JMAPRegressor as JMAPRegressor
    from gcsi_fast.regional.vulnerability import VBARegressor as VBARegressor
    from gcsi_fast.regional.vulnerability import VulnerabilityModel as VulnerabilityModel
    from gcsi_fast.regional.vulnerability import drastic_index as drastic_index
    from gcsi_fast.regional.vulnerability import vulnerability as vulnerability
    from gcsi_fast.results import Result as Result
    from gcsi_fast.results import identify as identify
    from gcsi_fast.results import load_result as load_result
    from gcsi_fast.simulators import Fields as Fields
    from gcsi_fast.simulators import FullRuns as FullRuns
    from gcsi_fast.simulators import Probes as Probes
    from gcsi_fast.simulators import Simulator as Simulator
    from gcsi_fast.simulators import simulate as simulate
    from gcsi_fast.simulators.grid_model.export import export as export
    from gcsi_fast.site import Aquifer as Aquifer
    from gcsi_fast.site import Boundary as Boundary
    from gcsi_fast.site import Grid as Grid
    from gcsi_fast.site import Observations as Observations
    from gcsi_fast.site import Pump as Pump
    from gcsi_fast.site import Range as Range
    from gcsi_fast.site import Site as Site
    from gcsi_fast.site import Source as Source
    from gcsi_fast.site import Units as Units
    from gcsi_fast.site import UserModel as UserModel
    from gcsi_fast.site import Zone as Zone
    from gcsi_fast.site import load_site as load_site
    from gcsi_fast.studies import Study as Study
    from gcsi_fast.studies import study as study
    from gcsi_fast.surrogates.onnx_model import OnnxModel as OnnxModel
    from gcsi_fast.tables.monitoring import SampleTable as SampleTable
    from gcsi_fast.tables.monitoring import read_samples as read_samples
    from gcsi_fast.training import Training as Training
    from gcsi_fast.training import train as train
    from gcsi_fast.well_design import Design as Design
    from gcsi_fast.well_design import design as design

_EXPORTS = {
    "errors": ["InputError"],
    "examples": ["example"],
    "forecasts": ["Forecast", "forecast"],
    "inference.sample": ["Samples", "sample"],
    "preparation": ["SiteCheck", "check", "init"],
    "models": ["Misfit", "Model"],
    "surrogates.onnx_model": ["OnnxModel"],
    "results": ["Result", "identify", "load_result"],
    "simulators": ["Fields", "FullRuns", "Probes", "Simulator", "simulate"],
    "simulators.grid_model.export": ["export"],
    "site": [
        "Aquifer",
        "Boundary",
        "Grid",
        "Observations",
        "Pump",
        "Range",
        "Site",
        "Source",
        "Units",
        "UserModel",
        "Zone",
        "load_site",
    ],
    "tables.monitoring": ["SampleTable", "read_samples"],
    "training": ["Training", "train"],
    "direct_inversion": ["DirectResult", "Estimates", "Inverter", "direct", "train_inverter"],
    "studies": ["Study", "study"],
    "well_design": ["Design", "design"],
    "batches": ["Batch", "batch", "merge"],
    "regional.vulnerability": [
        "Assessment",
        "JMAPRegressor",
        "VBARegressor",
        "VulnerabilityModel",
        "drastic_index",
        "vulnerability",
    ],
    "regional.quality": [
        "Classified",
        "HybridClassifier",
        "NetworkClassifier",
        "OrdinalRegression",
        "Quality",
        "load_classifier",
        "quality",
    ],
    "information": ["info"],
    "hypercube": ["latin_hypercube"],
    "inference.optimize": ["OptimizeResult", "minimize"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
