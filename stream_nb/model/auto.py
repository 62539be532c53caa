"""Scoring by `auto`: a weighted sum of three scores per feature and class, and of Gaussians.

- *plain* is the naive Bayes log likelihood, ln((count + a) / (N/V + a)).
- *slow* is built from lessons sized by how wrong it was, so features that repeat each other are
  not counted twice.
- *recent* is the sum of the latest errors, and fades.

A feature's weight on each is a product of learned weights: one for the score, one for its *band*
(its kind, how often it was seen, and whether in one class only), and one for its field. A group
of m features is scaled by 1/√m, as they are far from independent.
"""

import math
from typing import Any

import numpy as np

from stream_nb.features.found import BIN, MOMENTS, NAME, TEXT
from stream_nb.jit import inline, part, whole
from stream_nb.model import gaussians
from stream_nb.model.rows import span
from stream_nb.model.tables import (
    BAND_WEIGHTS,
    BANDS,
    FIELD,
    FIELD_WEIGHTS,
    PLAIN,
    PRIOR_WEIGHT,
    RECENT,
    SCORES,
    SHARED_WEIGHTS,
    SLOW,
)
from stream_nb.model.textbook import touch
from stream_nb.model.tuning import DECAY_STEPS, LONG_DECAY_SHIFT
from stream_nb.model.work import MOST_GROUPS, Work

# A number's bins use the first channels of its field's weights; these come after them.
GAUSSIAN_WEIGHT, TREND_WEIGHT = FIELD_WEIGHTS - 2, FIELD_WEIGHTS - 1
# A text with fewer known features is more like a category, and is grouped with those.
_LEAST_GROUP = 10
_RARE, _COMMON = 3, 30  # lessons at which a feature enters the next band
_LARGEST_DEVIATION = 3.0


@inline
def decay(work: Work, row: Any, since: int) -> float:
    """What is left of a recent lesson given to `row` when the clock said `since`."""
    now = work.tables.clock
    if row.kind >= NAME and row.kind <= BIN:
        return float(work.short_decay[min(max(now - since, 0), DECAY_STEPS - 1)])
    steps = (now >> LONG_DECAY_SHIFT) - (since >> LONG_DECAY_SHIFT)
    return float(work.long_decay[min(max(steps, 0), DECAY_STEPS - 1)])


@inline
def field_weights(row: Any) -> int:
    return SHARED_WEIGHTS + whole(row.field) * FIELD_WEIGHTS


@inline
def weight_places(feature: Any, row: Any) -> tuple[int, int]:
    """Where the weights of a feature's band and of its field's channel start."""
    band = int(row.weight > _RARE) + int(row.weight > _COMMON) + 3 * int(row.classes <= 1)
    return (
        BAND_WEIGHTS + (whole(feature.kind) * BANDS + band) * SCORES,
        field_weights(row) + whole(feature.channel) * SCORES,
    )


@inline
def score_weights(work: Work) -> tuple[float, float, float]:
    weights, tuning = work.tables.weights, work.tuning
    return (
        tuning.slow_weight * (1 + weights[SLOW].excess),
        tuning.plain_weight * (1 + weights[PLAIN].excess),
        tuning.recent_weight * (1 + weights[RECENT].excess),
    )


@inline
def loads(work: Work, row: Any, band: int, field: int, scale: float) -> tuple[float, float, float]:
    """A feature's weights on its slow, plain and recent scores, before `score_weights`."""
    weights, left = work.tables.weights, decay(work, row, row.stamp)
    left /= 1 + work.tuning.recent_damping * left * row.recent
    return (
        scale * (1 + weights[band + SLOW].excess) * (1 + weights[field + SLOW].excess),
        scale * (1 + weights[band + PLAIN].excess) * (1 + weights[field + PLAIN].excess),
        scale * (1 + weights[band + RECENT].excess) * (1 + weights[field + RECENT].excess) * left,
    )


@part
def form_groups(work: Work) -> None:
    """Assign the event's fields to groups, and work out each group's scale and N/V."""
    tables, features, groups = work.tables, work.found.features, work.groups
    for index in range(work.found.count):
        if features[index].row >= 0 and features[index].kind != MOMENTS:
            touch(work, whole(tables.rows[features[index].row].field), 1.0)
    groups[0].known, count = 0.0, 1
    for index in range(work.touched_count):
        field = tables.fields[work.touched[index]]
        is_text = field.mass >= _LEAST_GROUP and tables.rows[field.row].kind == FIELD + TEXT
        if is_text and count < MOST_GROUPS:
            groups[count].field, groups[count].known = work.touched[index], field.mass
            field.group = count
            count += 1
        else:
            groups[0].known += field.mass
            field.group = 0
        field.mass = 0.0
    work.touched_count, work.group_count = 0, count
    _set_offsets(work)


@part
def _set_offsets(work: Work) -> None:
    """−ln(1 + N / aV) for each group and class. Group 0 has what the texts leave of N and V."""
    tables, groups, offsets, classes = (
        work.tables,
        work.groups,
        work.offsets,
        work.tables.class_count,
    )
    others = tables.vocabulary
    for label in range(classes):
        offsets[label] = tables.classes[label].total
    for number in range(work.group_count - 1, -1, -1):
        group, start, vocabulary = groups[number], number * classes, others
        if number > 0:
            field = tables.fields[group.field]
            vocabulary, others = field.vocabulary, others - field.vocabulary
            for label in range(classes):
                offsets[start + label] = 0.0
            for position in span(tables.rows[field.row]):
                cell = tables.cells[position]
                offsets[start + whole(cell.label)] = cell.count
                offsets[cell.label] -= cell.count
        group.scale, group.plain_load = 1 / math.sqrt(max(group.known, 1.0)), 0.0
        inverse = 1 / (work.tuning.plain_alpha * max(vocabulary, 1))
        for label in range(start, start + classes if group.known else start):
            offsets[label] = -math.log(1 + max(offsets[label], 0.0) * inverse)


@inline
def log_prior(work: Work, label: int) -> float:
    return math.log(work.tables.classes[label].weight + 0.5)


@part
def add_base(work: Work) -> None:
    """The prior. Its weight starts at 0, as the slow score has learned the same."""
    weight = work.tables.weights[PRIOR_WEIGHT].excess
    for label in range(work.tables.class_count if weight else 0):
        work.scores[label] += weight * log_prior(work, label)


@part
def add_evidence(work: Work, first: int, end: int) -> None:
    """Add the scores of the known features from `first` to `end`."""
    tables, features, groups = work.tables, work.found.features, work.groups
    cells, scores, slow_scores = tables.cells, work.scores, work.slow_scores
    on_slow, on_plain, on_recent = score_weights(work)
    for index in range(first, end):
        feature = features[index]
        if feature.row < 0:
            continue
        row = tables.rows[feature.row]
        if feature.kind == MOMENTS:
            _add_number(work, row, feature.value)
            continue
        group = groups[tables.fields[row.field].group]
        band, field = weight_places(feature, row)
        slow, plain, recent = loads(work, row, band, field, group.scale)
        slow, plain, recent, scale = (
            slow * on_slow,
            plain * on_plain,
            recent * on_recent,
            group.scale,
        )
        group.plain_load += plain
        for position in span(row):
            cell = cells[position]
            label, its_slow = cell.label, np.float64(cell.slow)
            scores[label] += slow * its_slow + plain * cell.plain + recent * cell.recent
            slow_scores[label] += scale * its_slow
    for number in range(work.group_count):
        load, start = groups[number].plain_load, number * tables.class_count
        groups[number].plain_load = 0.0
        for label in range(tables.class_count):
            scores[label] += load * work.offsets[start + label]


@inline
def number_weights(work: Work, row: Any) -> tuple[float, float]:
    """The weights of a number's Gaussian and of its trend."""
    weights, start = work.tables.weights, field_weights(row)
    return (
        work.tuning.gaussian_weight + weights[start + GAUSSIAN_WEIGHT].excess,
        work.tuning.trend_weight + weights[start + TREND_WEIGHT].excess,
    )


@part
def _add_number(work: Work, row: Any, number: float) -> None:
    if score_number(work, row, number):
        on_density, on_trend = number_weights(work, row)
        for label in range(work.tables.class_count):
            work.scores[label] += on_density * work.densities[label] + on_trend * work.trends[label]


@part
def score_number(work: Work, row: Any, number: float) -> bool:
    """Fill in `work.densities` and `work.trends`, unless the field has been constant.

    The trend is how far the number is above its recent level, times how far the class's mean is
    above the field's. It tells "high for now" where the level wanders.
    """
    tables, field = work.tables, work.tables.fields[row.field]
    mean, variance = gaussians.pooled(tables, row)
    if variance == 0:
        return False
    recent_variance = field.level_squares / max(field.level_weight, 1e-9) + 1e-4 * variance
    above = (number - field.level) / math.sqrt(recent_variance)
    above = min(max(above, -_LARGEST_DEVIATION), _LARGEST_DEVIATION) / math.sqrt(variance)
    if row.classes < tables.class_count:
        overall = gaussians.student(number - mean, 1.0, variance)
        for label in range(tables.class_count):
            work.densities[label], work.trends[label] = overall, 0.0
    for position in span(row):
        cell = tables.cells[position]
        if cell.count > 0:
            work.densities[cell.label] = gaussians.robust_log_density(cell, number, mean, variance)
            work.trends[cell.label] = above * (cell.pro - mean) * cell.count / (cell.count + 1)
    return True
