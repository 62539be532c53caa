"""Prequential evaluation: metrics, baselines, thresholds, bias and drift."""

from stream_nb.evaluation.evaluation import Evaluation

__all__ = ["Evaluation"]
