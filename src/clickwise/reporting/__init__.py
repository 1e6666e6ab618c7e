"""Predictions and training logs, as pages and pictures."""

from clickwise.reporting.marks import mark_action
from clickwise.reporting.report import write_report

__all__ = ["mark_action", "write_report"]
