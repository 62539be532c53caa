"""How `auto` learns its weights: a step down the gradient of the log loss after each error."""

import math
from typing import Any

from stream_nb.features.found import MOMENTS, NAME, SHAPE
from stream_nb.jit import inline, part
from stream_nb.model import auto
from stream_nb.model.auto import GAUSSIAN_WEIGHT, TREND_WEIGHT
from stream_nb.model.rows import span
from stream_nb.model.tables import (
    BAND_WEIGHTS,
    PLAIN,
    PRIOR_WEIGHT,
    RECENT,
    SCORES,
    SHARED_WEIGHTS,
    SLOW,
)
from stream_nb.model.work import Work

LEAST_WEIGHT, LARGEST_WEIGHT = 0.01, 20.0
_FIELD_INERTIA = 0.1


@part
def adapt(work: Work, label: int, strength: float) -> None:
    """Move the weights so that the event just scored would have given `label` more."""
    tables, errors, prior = work.tables, work.errors, 0.0
    for other in range(tables.class_count):
        errors[other] = strength * ((other == label) - work.probabilities[other])
        if errors[other] != 0:
            prior += errors[other] * auto.log_prior(work, other)
    for number in range(work.group_count):
        total = 0.0
        for other in range(tables.class_count):
            total += errors[other] * work.offsets[number * tables.class_count + other]
        work.groups[number].offset_error = total
    _find_gradients(work)
    tables.weights[PRIOR_WEIGHT].gradient = prior
    _shift(work, tables.weights[PRIOR_WEIGHT], 0.0)
    _follow_gradients(work)


@part
def _find_gradients(work: Work) -> None:
    """For a product of weights, the gradient by each one's log is the same: score · errors."""
    tables, features, errors = work.tables, work.found.features, work.errors
    cells, weights = tables.cells, tables.weights
    on_slow, on_plain, on_recent = auto.score_weights(work)
    for index in range(work.found.count):
        feature = features[index]
        if feature.row < 0:
            continue
        row = tables.rows[feature.row]
        if feature.kind == MOMENTS:
            _find_number_gradients(work, row, feature.value)
            continue
        group = work.groups[tables.fields[row.field].group]
        slow, plain, recent = 0.0, group.offset_error, 0.0
        for position in span(row):
            cell = cells[position]
            error = errors[cell.label]
            slow += error * cell.slow
            plain += error * cell.plain
            recent += error * cell.recent
        band, field = auto.weight_places(feature, row)
        by_slow, by_plain, by_recent = auto.loads(work, row, band, field, group.scale)
        slow *= by_slow * on_slow
        plain *= by_plain * on_plain
        recent *= by_recent * on_recent
        for start in (band, field):
            weights[start + SLOW].gradient += slow
            weights[start + PLAIN].gradient += plain
            weights[start + RECENT].gradient += recent


@part
def _find_number_gradients(work: Work, row: Any, number: float) -> None:
    if auto.score_number(work, row, number):
        weights, start = work.tables.weights, auto.field_weights(row)
        for label in range(work.tables.class_count):
            weights[start + GAUSSIAN_WEIGHT].gradient += work.errors[label] * work.densities[label]
            weights[start + TREND_WEIGHT].gradient += work.errors[label] * work.trends[label]


@part
def _follow_gradients(work: Work) -> None:
    tables, features, weights, tuning = (
        work.tables,
        work.found.features,
        work.tables.weights,
        work.tuning,
    )
    for band in range(BAND_WEIGHTS, SHARED_WEIGHTS, SCORES):
        if _has_gradient(weights, band):
            for score in range(SCORES):
                weights[score].gradient += weights[band + score].gradient
                _stretch(work, weights[band + score], tuning.band_rate, 1.0)
    for score in range(SCORES):
        _stretch(work, weights[score], tuning.score_rate, 1.0)
    for index in range(work.found.count):
        feature = features[index]
        if feature.row < 0:
            continue
        row = tables.rows[feature.row]
        if feature.kind == MOMENTS:
            start = auto.field_weights(row)
            _shift(work, weights[start + GAUSSIAN_WEIGHT], tuning.gaussian_weight)
            _shift(work, weights[start + TREND_WEIGHT], tuning.trend_weight)
            continue
        _, field = auto.weight_places(feature, row)
        if _has_gradient(weights, field):
            in_text = feature.kind < NAME or feature.kind == SHAPE
            rate = tuning.text_rate if in_text else tuning.field_rate
            for score in range(SCORES):
                _stretch(work, weights[field + score], rate, _FIELD_INERTIA)


@inline
def _has_gradient(weights: Any, start: int) -> bool:
    slow, plain, recent = weights[start + SLOW], weights[start + PLAIN], weights[start + RECENT]
    return bool((slow.gradient != 0) | (plain.gradient != 0) | (recent.gradient != 0))


@inline
def _step(work: Work, weight: Any, rate: float, inertia: float) -> float:
    """Use up the gradient, scaled by the recent ones as in AdaGrad."""
    gradient, weight.gradient = weight.gradient, 0.0
    weight.squares = work.tuning.rate_memory * weight.squares + gradient * gradient
    return float(rate * gradient / math.sqrt(weight.squares + inertia))


@inline
def _stretch(work: Work, weight: Any, rate: float, inertia: float) -> None:
    """Multiply a weight by about exp(step), which keeps it positive."""
    step = _step(work, weight, rate, inertia)
    value = (1 + weight.excess) * (1 + step + 0.5 * step * step)
    weight.excess = min(max(value, LEAST_WEIGHT), LARGEST_WEIGHT) - 1


@inline
def _shift(work: Work, weight: Any, first_value: float) -> None:
    """Add a step to a weight that stands alone. It may fall to 0, and rise again."""
    if weight.gradient != 0:
        excess = weight.excess + _step(work, weight, work.tuning.number_rate, 2.0)
        weight.excess = min(max(excess, -first_value), LARGEST_WEIGHT)
