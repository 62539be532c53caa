"""From a model file to an estimator of the class that saved it."""

import os

from stream_nb.estimators.base import Estimator
from stream_nb.estimators.family import FAMILY
from stream_nb.estimators.naive_bayes import NaiveBayes
from stream_nb.model import read_model_file
from stream_nb.model.model import Model
from stream_nb.model.roles import Roles


def load(path: str | os.PathLike[str]) -> Estimator:
    """The model in a file made by `save` or `--save`. A command's file gives a `NaiveBayes`."""
    sections = read_model_file(path)
    model = Model.load(sections["model"])
    member = FAMILY.get((model.settings.model, model.settings.values))
    roles = Roles.read(sections)
    estimator = member() if member else NaiveBayes(label=roles.label, id=roles.id)
    estimator._model = model
    return estimator
