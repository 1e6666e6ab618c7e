"""A model over a dataset."""

from clickwise.evaluation.journal import Journal
from clickwise.evaluation.predictions import predict_steps
from clickwise.evaluation.zoom import refined

__all__ = ["Journal", "predict_steps", "refined"]
