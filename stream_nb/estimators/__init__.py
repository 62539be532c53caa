"""The model as river classifiers."""

from stream_nb.estimators.family import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
)
from stream_nb.estimators.loading import load
from stream_nb.estimators.naive_bayes import NaiveBayes
from stream_nb.estimators.probabilities import Probabilities

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "MultinomialNB",
    "NaiveBayes",
    "Probabilities",
    "load",
]
