"""The usual names of a monitoring table's columns."""

import functools
import re

from gcsi_fast.tables.units import split_heading

#: For each role its names, without case or punctuation. Those after a bar give way to those before.
_NAMES = {
    "well": "well wellname wellid wellno wellnumber obswell observationwell monitoringwell borehole"
    " boreholeid bore boreid piezometer | location locationid locationname locationcode locid"
    " syslocode sysloccode station stationid stationname samplepoint samplingpoint monitoringpoint"
    " samplelocation monitoringlocationidentifier | site siteid siteno sitename point pointid"
    " | name id sample sampleid samplename",
    "x": "x xcoord xcoordinate easting eastings east utmx utme utmeasting pointx",
    "y": "y ycoord ycoordinate northing northings north utmy utmn utmnorthing pointy",
    "longitude": "longitude lon long lng",
    "latitude": "latitude lat",
    "coordinate_unit": "coordunit coordunits coordinateunit coordinateunits xyunits",
    "layer": "layer modellayer",
    "casing": "topofcasing tocft tocm tocelevation topofcasingelevation casingelevation"
    " referenceelevation measuringpointelevation",
    "time": "sampledate samplingdate datesampled sampleddate sampled collectiondate datecollected"
    " collected sampledatetime measurementdate activitystartdate | date datetime timestamp"
    " | time elapsedtime elapsed t days day sampletime",
    "time_unit": "timeunit timeunits",
    "clock": "time sampletime timesampled collectiontime timecollected timeofday",
    "analyte": "analyte analytename constituent parameter parametername param paramname compound"
    " chemical chemicalname determinand substance contaminant characteristicname"
    " | species variable",
    "concentration": "concentration conc result results resultvalue analysisresult"
    " analyticalresult reportedresult reportresultvalue resultmeasurevalue | value measuredvalue"
    " reading observed c",
    "unit": "unit units resultunit resultunits defaultunit reportresultunit concentrationunit"
    " concentrationunits unitofmeasure uom",
    "qualifier": "qualifier qualifiers qual q flag flags labqualifier labqualifiers labflag"
    " resultqualifier dataqualifier validatorqualifiers interpretedqualifiers ltmeasure prefix"
    " operator sign remarkcode remarkcd resultdetectionconditiontext",
    "detected": "detected detect detectflag detectionflag isdetected hit",
    "non_detect": "nondetect nd censored cen isnondetect ndflag belowdetection belowlimit",
    "limit": "reportinglimit reportlimit rl mrl pql loq lor quantitationlimit"
    " reportingdetectionlimit | detectionlimit dl mdl lod limitofdetection methoddetectionlimit",
    "limit_unit": "detectionlimitunit detectionlimitunits reportinglimitunit limitunit",
    "sample_type": "sampletype sampletypecode qctype",
    "matrix": "matrix matrixcode samplematrix samplematrixcode medium activitymedianame",
    "fraction": "fraction samplefraction totalordissolved resultsamplefractiontext",
    "reportable": "reportable reportableresult",
    "head": "head hydraulichead piezometrichead groundwaterelevation waterelevation gwelevation gwe"
    " waterlevelelevation watertableelevation gwelev | waterlevel groundwaterlevel gwlevel gwl gw"
    " wl watertable level",
    "depth": "depthtowater dtw depthtogroundwater waterdepth groundwaterdepth"
    " groundwaterdepthfromtoc waterleveldepth depthtowaterlevel",
    # The last few are what exports call a row's number.
    "remark": "note notes comment comments remark remarks index row no nr column1 unnamed0",
}
_TIERS = {role: [set(tier.split()) for tier in names.split("|")] for role, names in _NAMES.items()}
ROLES = tuple(role for role in _NAMES if role not in ("longitude", "latitude"))


def plain(text: str) -> str:
    """`text` without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


@functools.lru_cache(maxsize=4096)
def roles_of(heading: str) -> dict[str, int]:
    """The roles that a heading suggests, each with its tier: the lower, the surer."""
    if heading.startswith("<") and "limit" in roles_of(heading[1:]):
        return {"non_detect": 0}
    name = plain(re.sub(r"(?<=.)[(\[].*", "", split_heading(heading)[0]))
    return {
        role: tier
        for role, tiers in _TIERS.items()
        for tier, names in enumerate(tiers)
        if name in names or plain(heading) in names
    }
