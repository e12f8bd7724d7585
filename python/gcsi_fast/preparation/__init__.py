"""Starting a site, and looking it over before a long run."""

from gcsi_fast.preparation.inspection import SiteCheck, check
from gcsi_fast.preparation.starting import init

__all__ = ["SiteCheck", "check", "init"]
