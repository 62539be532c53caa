"""From a model file to an estimator of the class that saved it."""

import os

import msgspec

from stream_nb.estimators.base import Estimator
from stream_nb.estimators.family import FAMILY
from stream_nb.estimators.naive_bayes import ROLES_SECTION, NaiveBayes
from stream_nb.model import read_model_file, snapshot
from stream_nb.model.model import Model


class _Roles(msgspec.Struct):
    label: str | None = "label"
    id: str | None = "id"


class _FromCommand(msgspec.Struct):
    rules: _Roles


def load(path: str | os.PathLike[str]) -> Estimator:
    """The model in a file made by `save` or `--save`. A command's file gives a `NaiveBayes`."""
    sections = read_model_file(path)
    model = Model.load(sections["model"])
    member = FAMILY.get((model.settings.model, model.settings.values))
    estimator = member() if member else NaiveBayes(**msgspec.structs.asdict(_roles(sections)))
    estimator._model = model
    return estimator


def _roles(sections: dict[str, bytes]) -> _Roles:
    try:
        if "engine" in sections:
            return msgspec.msgpack.decode(sections["engine"], type=_FromCommand).rules
        if ROLES_SECTION in sections:
            return snapshot.decode(sections[ROLES_SECTION], _Roles)  # type: ignore[no-any-return]
    except msgspec.DecodeError as error:
        raise snapshot.damaged(error) from None
    return _Roles()
