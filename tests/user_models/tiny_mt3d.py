"""The aquifer of `tiny_models`, for MODFLOW-2005 and MT3D."""

import shutil

import flopy
import numpy as np
import pytest
from tiny_models import (
    CELL,
    COLUMNS,
    LAYERS,
    PERIODS,
    POROSITY,
    ROWS,
    SHAPE,
    SOURCE,
    active,
    cell_number,
    conductivity,
)


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)} on the PATH")


class TinyMt3d:
    """`leak` is grams a day by stress period, and `points` the lists of SSM by stress period."""

    def __init__(
        self,
        folder,
        *,
        package="lpf",
        program="mt3dms",
        placed=(0.0, 0.0, 0.0),
        transient=False,
        periods=PERIODS,
        factors=1.0,
        recharge=False,
        leak=None,
        points=None,
        **basic,
    ):
        self.folder = folder
        version = "mfnwt" if package == "upw" else "mf2005"
        self.flow = flow = flopy.modflow.Modflow(
            "flow", model_ws=folder, version=version, exe_name=shutil.which(version)
        )
        lengths, steps, multipliers = map(list, zip(*periods, strict=True))
        steady = [index == 0 or not transient for index in range(len(periods))]
        flopy.modflow.ModflowDis(
            flow,
            *SHAPE,
            nper=len(periods),
            delr=CELL,
            delc=CELL,
            top=20,
            botm=[10, 0],
            perlen=lengths,
            nstp=steps,
            tsmult=multipliers,
            steady=steady,
        )
        flow.modelgrid.set_coord_info(*placed)
        status, heads = active(), np.full(SHAPE, 21.5)
        status[:, :, [0, -1]] *= -1
        heads[:, :, -1] = 20
        flopy.modflow.ModflowBas(flow, ibound=status, strt=heads)
        k = conductivity() * factors
        if package == "bcf":
            leakance = 1 / (5 / (k[0] / 4) + 5 / (k[1] / 4))
            flopy.modflow.ModflowBcf(flow, laycon=0, tran=10 * k, vcont=[leakance], sf1=2e-2)
        elif package == "upw":
            flopy.modflow.ModflowUpw(flow, hk=k, vka=k / 4, ss=2e-3)
        else:
            flopy.modflow.ModflowLpf(flow, hk=k, layvka=[1, 0], vka=[4, k[1] / 4], ss=2e-3)
        if package == "upw":
            flopy.modflow.ModflowNwt(flow, headtol=1e-7, fluxtol=1e-4, maxiterout=500)
        else:
            flopy.modflow.ModflowPcg(flow, hclose=1e-7, rclose=1e-5, iter1=200)
        if transient:
            flopy.modflow.ModflowWel(flow, stress_period_data={1: [(1, 1, 6, -60)]})
        if recharge:
            flopy.modflow.ModflowRch(flow, rech=1e-3)
        flopy.modflow.ModflowOc(flow)
        flopy.modflow.ModflowLmt(flow)

        self.transport = solute = flopy.mt3d.Mt3dms(
            "solute",
            modflowmodel=flow,
            model_ws=folder,
            exe_name=shutil.which(program),
            version="mt3d-usgs" if program == "mt3dusgs" else "mt3dms",
        )
        defaults = {"prsity": POROSITY, "icbund": active(), "nprs": -1, "dt0": 2.5}
        flopy.mt3d.Mt3dBtn(solute, **defaults | basic)
        flopy.mt3d.Mt3dAdv(solute, mixelm=0)
        flopy.mt3d.Mt3dDsp(solute, al=8, trpt=0.25, trpv=0.25, dmcoef=0)
        flopy.mt3d.Mt3dGcg(solute, cclose=1e-8, iter1=200)
        lists = {period: list(own) for period, own in (points or {}).items()}
        cell = np.unravel_index(cell_number(*SOURCE), SHAPE)
        for period, rate in (leak or {}).items():
            lists.setdefault(period, []).append((*cell, rate, 15))
        rain = np.linspace(0, 3, ROWS * COLUMNS).reshape(ROWS, COLUMNS).round(2)
        flopy.mt3d.Mt3dSsm(
            solute,
            crch={0: rain, len(periods) - 1: 0.5} if recharge else None,
            stress_period_data=lists or None,
            mxss=LAYERS * ROWS * 2 + 5,
        )

    def write(self):
        """Returns a site's [model] table."""
        self.flow.write_input()
        self.transport.write_input()
        return {"modflow2005": self.folder / "flow.nam", "mt3d": self.folder / "solute.nam"}

    def solve(self):
        """Runs it where it is. Returns the times and the (times, cells) concentrations."""
        self.write()
        assert self.flow.run_model(silent=True)[0]
        assert self.transport.run_model(silent=True, normal_msg="Program completed")[0]
        with flopy.utils.UcnFile(self.folder / "MT3D001.UCN") as results:
            times, values = np.array(results.get_times()), results.get_alldata()
        return times, np.where(abs(values) < 1e29, values, np.nan).reshape(len(times), -1)
