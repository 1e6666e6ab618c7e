"""A policy over a dataset."""

from clickwise.evaluation.predictions import predict_steps

__all__ = ["predict_steps"]
