"""All that the metrics need to know about one labelled prediction, whatever the class count."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_nb.jit import kernel

NULL = -1
SMALLEST_PROBABILITY = 1e-15

VERDICT = np.dtype(
    [
        ("confidence", np.float64),  # the likeliest class's probability
        ("log_loss", np.float64),
        ("squared_error", np.float64),
        ("label", np.int16),
        ("predicted", np.int16),  # as written
        ("scored", np.int16),  # the same, or the only class that was known
        ("likeliest", np.int16),  # whatever the thresholds; NULL from an empty model
        ("unrivalled", np.bool_),  # only one class was known
        ("audit", np.bool_),
        ("repeats", np.bool_),  # the label before was the same; the timeline fills this in
    ],
    align=True,
)
Verdicts = NDArray[Any]


def judge(
    probabilities: ArrayLike, predicted: ArrayLike, labels: ArrayLike, audit: ArrayLike
) -> Verdicts:
    """One verdict for each row that has a label."""
    probabilities = np.ascontiguousarray(probabilities, np.float64)
    predicted = np.ascontiguousarray(predicted, np.int32)
    labels = np.ascontiguousarray(labels, np.int32)
    audit = np.ascontiguousarray(audit, np.bool_)
    if not len(probabilities) == len(predicted) == len(labels) == len(audit):
        raise ValueError("Expected one prediction, label and audit mark per row of probabilities.")
    verdicts = np.empty(len(labels), VERDICT)
    return verdicts[: _judge(probabilities, predicted, labels, audit, verdicts)]


@kernel
def _judge(
    probabilities: NDArray[np.float64],
    predicted: NDArray[np.int32],
    labels: NDArray[np.int32],
    audit: NDArray[np.bool_],
    verdicts: Verdicts,
) -> int:
    """Fill `verdicts` from the labelled rows of `probabilities[n, classes]`; say how many.

    log loss = -ln p(label), and squared error = Σ (p(c) - [c = label])² (Brier, 1950).
    A class that was not learned yet (NaN, or no column) has probability 0.
    """
    count = 0
    for row in range(len(labels)):
        label, answer = labels[row], predicted[row]
        if label == NULL:
            continue
        known, likeliest, confidence, of_label, squares = 0, NULL, 0.0, 0.0, 0.0
        for column in range(probabilities.shape[1]):
            probability = probabilities[row, column]
            if math.isnan(probability):
                continue
            known += 1
            squares += probability * probability
            if column == label:
                of_label = probability
            if probability > confidence or (probability == confidence and column == answer):
                likeliest, confidence = column, probability
        verdict = verdicts[count]
        verdict["confidence"] = confidence
        verdict["log_loss"] = -math.log(max(of_label, SMALLEST_PROBABILITY))
        verdict["squared_error"] = squares - 2.0 * of_label + 1.0
        verdict["label"] = label
        verdict["predicted"] = answer
        verdict["scored"] = likeliest if known == 1 else answer
        verdict["likeliest"] = likeliest
        verdict["unrivalled"] = known == 1
        verdict["audit"] = audit[row]
        verdict["repeats"] = False
        count += 1
    return count
