"""The result of an inversion, and its files."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gcsi_fast.checks.finding import Finding
from gcsi_fast.results.folder import SUMMARY, replacing
from gcsi_fast.site import Site
from gcsi_fast.tables import write_table

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
_TABLES = {
    "estimates": "estimates.csv",
    "sources": "sources.csv",
    "fit": "fit.csv",
    "fit_heads": "fit-heads.csv",
    "attribution": "attribution.csv",
    "places": "places.csv",
}
_POSTERIOR, _SURROGATE = "posterior.nc", "surrogate.onnx"
FILES = (*_TABLES.values(), _POSTERIOR, _SURROGATE, SUMMARY)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `identify` found. Each table is as in the file of its name; some may be None."""

    site: Site
    estimates: pd.DataFrame
    sources: pd.DataFrame
    fit: pd.DataFrame
    fit_heads: pd.DataFrame | None
    attribution: pd.DataFrame | None
    places: pd.DataFrame | None
    #: The draws, in ArviZ's layout.
    posterior: "xr.DataTree | None"
    #: An ONNX file's content, from all unknowns to all readings.
    surrogate: bytes | None
    findings: tuple[Finding, ...]
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def fits(self) -> bool:
        """Whether the residuals are within three times the stated error."""
        return bool(self.summary["fits"])

    @property
    def converged(self) -> bool:
        return bool(self.summary["converged"])

    @property
    def best_fit(self) -> dict[str, float]:
        """The most likely value of each unknown, with every source active."""
        return dict(zip(self.estimates["parameter"], self.estimates["best_fit"], strict=True))

    def __repr__(self) -> str:
        return f"<Result of {self.site.label}: fits={self.fits}, converged={self.converged}>"

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the result folder. If that fails, an earlier result there stays whole."""
        with replacing(Path(folder), FILES) as new:
            for attribute, name in _TABLES.items():
                if (table := getattr(self, attribute)) is not None:
                    write_table(table, new / name)
            if self.posterior is not None:
                self.posterior.to_netcdf(new / _POSTERIOR, engine="h5netcdf")
            if self.surrogate is not None:
                (new / _SURROGATE).write_bytes(self.surrogate)
            files = [name for name in FILES if name == SUMMARY or (new / name).exists()]
            text = json.dumps({**self.summary, "files": files}, indent=2, ensure_ascii=False)
            (new / SUMMARY).write_text(text + "\n", encoding="utf-8")
