"""What each `--threshold` would have done to the labelled events."""

from typing import Any

import numpy as np

from stream_nb.evaluation.metrics import ratio
from stream_nb.evaluation.tally import (
    DETAILED_CLASSES,
    EDGES,
    SUPPORT,
    UNRIVALLED,
    WRONG,
    Table,
    Tally,
)

_USUAL = [0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 0.9999, 0.999999, 0.999999999]
_USUAL_BINS: list[int] = np.searchsorted(EDGES, _USUAL).tolist()
# Budgets for false positives: at most one in so many events of the other classes.
_BUDGETS = (100, 1_000, 10_000, 100_000)


def thresholds(tally: Tally, names: list[str]) -> dict[str, Any]:
    # Wrong and right answers that reach each edge.
    reaching = tally.histogram[: len(names), :UNRIVALLED][:, ::-1].cumsum(axis=1)[:, ::-1]
    support = tally.classes[:, SUPPORT]
    return {
        "overall": _overall(reaching.sum(axis=0), tally.labelled),
        "per_class": {
            name: _of_class(reaching[index], support[index], tally.labelled - support[index])
            for index, name in enumerate(names[:DETAILED_CLASSES])
            if reaching[index, 0].any()
        },
    }


def _overall(reaching: Table, labelled: int) -> list[dict[str, Any]]:
    """One threshold for all classes: the share of events answered, and of those, right."""
    return [
        {
            "threshold": threshold,
            "answered": (wrong + right) / labelled,
            "accuracy": right / (wrong + right),
            "wrong": int(wrong),
        }
        for threshold, wrong, right in _rows(reaching, _USUAL_BINS)
    ]


def _of_class(reaching: Table, positives: float, negatives: float) -> list[dict[str, Any]]:
    """The usual thresholds, and the lowest that keeps each budget that can be measured."""
    budgets = {}
    for budget in _BUDGETS:
        kept = reaching[:, WRONG] * budget <= negatives
        if budget <= negatives and kept[-1]:
            budgets[int(kept.argmax())] = budget
    kept_at = {EDGES[edge]: budget for edge, budget in budgets.items()}
    return [
        {
            "threshold": threshold,
            "precision": right / (wrong + right),
            "recall": ratio(right, positives),
            "false_positives": int(wrong),
            "false_positive_rate": ratio(wrong, negatives),
            "at_most_one_in": kept_at.get(threshold),
        }
        for threshold, wrong, right in _rows(reaching, sorted({*_USUAL_BINS, *budgets}))
    ]


def _rows(reaching: Table, bins: list[int]) -> list[tuple[float, float, float]]:
    """(threshold, wrong, right) for those of `bins` that some event reached."""
    rows = zip(EDGES[bins].tolist(), reaching[bins].tolist(), strict=True)
    return [(threshold, wrong, right) for threshold, (wrong, right) in rows if wrong + right]
