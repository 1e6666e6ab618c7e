"""Predictions and training logs, as pages and pictures."""

from clickwise.reporting.marks import mark_action
from clickwise.reporting.report import Training, write_report

__all__ = ["Training", "mark_action", "write_report"]
