"""`forecast`: what a result means for the years to come."""

from gcsi_fast.forecasts.forecasting import forecast
from gcsi_fast.forecasts.result import Forecast

__all__ = ["Forecast", "forecast"]
