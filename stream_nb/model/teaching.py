"""The slow and recent lessons of `auto`: how large they are, and how they reach the cells."""

import math
from typing import Any

import numpy as np

from stream_nb.bundle import Array
from stream_nb.features.found import MOMENTS
from stream_nb.jit import inline, part, whole
from stream_nb.model import auto, mixer
from stream_nb.model.rows import add_cell, span
from stream_nb.model.tuning import RIVALS
from stream_nb.model.work import Work


@part
def softmax(work: Work, scores: Array, sharpness: float, out: Array) -> None:
    """Probabilities from logs of the joint. A class with no lesson gets 0."""
    classes, count = work.tables.classes, work.tables.class_count
    top, total = -math.inf, 0.0
    for label in range(count):
        if classes[label].weight > 0:
            top = max(top, scores[label])
    for label in range(count):
        out[label] = 0.0
        if classes[label].weight > 0:
            out[label] = math.exp(sharpness * (scores[label] - top)) if scores[label] < top else 1.0
            total += out[label]
    for label in range(count if total > 0 else 0):
        out[label] /= total


@part
def plan_lesson(work: Work, label: int, weight: float) -> None:
    """From the event just scored, adapt the weights and fill in `work.shares`."""
    tables, tuning = work.tables, work.tuning
    total = 0.0
    for other in range(tables.class_count):
        total += tables.classes[other].weight
    share_of_label = (tables.classes[label].weight + 0.5) / (total + 1)
    if _is_sorted_run(work, label, share_of_label) or tables.classes[label].weight == 0:
        return
    right = work.probabilities[label]
    if 1 - right > tuning.least_error:
        mixer.adapt(work, label, min(weight, 1.0))
    slow = work.slow_scores
    softmax(work, slow, tuning.slow_sharpness, slow)
    belief = right / (right + tuning.doubt * share_of_label + 1e-30)
    slow_lesson, recent_lesson = (1 - slow[label]) * belief, 1 - right
    if slow_lesson >= tuning.least_lesson and tuning.slow_weight:
        _share_out(work, slow, label, weight * slow_lesson, 0.0)
    if recent_lesson >= tuning.least_lesson and tuning.recent_weight:
        _share_out(work, work.probabilities, label, 0.0, weight * recent_lesson)
    for index in range(work.share_count):
        work.places[work.shares[index].label] = 0


@inline
def _is_sorted_run(work: Work, label: int, chance: float) -> bool:
    tables = work.tables
    if label != tables.run_label:
        tables.run_label, tables.run_step, tables.run_chance = label, chance, chance
        return False
    tables.run_chance *= tables.run_step
    return bool(tables.run_chance < work.tuning.least_run_chance)


@part
def _share_out(work: Work, probabilities: Array, label: int, slow: float, recent: float) -> None:
    """Give a lesson to the label, and against its likeliest rivals by their probabilities."""
    _add_share(work, label, slow, recent)
    rivals, total = work.rivals, 0.0
    probabilities[label] = 0.0
    for place in range(RIVALS):
        best = label
        for other in range(work.tables.class_count):
            best = other if probabilities[other] > probabilities[best] else best
        rivals[place].label, rivals[place].probability = best, probabilities[best]
        total += probabilities[best]
        probabilities[best] = 0.0
    for place in range(RIVALS):
        if rivals[place].probability > 0:
            part_of_it = rivals[place].probability / total
            _add_share(work, whole(rivals[place].label), -slow * part_of_it, -recent * part_of_it)


@part
def _add_share(work: Work, label: int, slow: float, recent: float) -> None:
    if work.places[label] == 0:
        share = work.shares[work.share_count]
        share.label, share.slow, share.recent = label, 0.0, 0.0
        work.places[label] = work.share_count = work.share_count + 1
    share = work.shares[work.places[label] - 1]
    share.slow += slow
    share.recent += recent


@part
def teach(work: Work, sign: float, since: int) -> None:
    """Add `work.shares` to each feature's row or, with a sign of −1, take what is left of them."""
    tables, features, shares, places = work.tables, work.found.features, work.shares, work.places
    cells, count = tables.cells, work.share_count
    for index in range(count):
        places[shares[index].label] = index + 1
    for index in range(work.found.count):
        if features[index].row < 0 or features[index].kind == MOMENTS:
            continue
        row = tables.rows[features[index].row]
        left, fade, missing = auto.decay(work, row, since), 1.0, (1 << count) - 1
        if shares[0].recent != 0:
            fade, row.stamp = auto.decay(work, row, row.stamp), tables.clock
            row.recent = max(row.recent * fade + sign * left * shares[0].recent, 0.0)
        for position in span(row):
            cell = cells[position]
            cell.recent *= fade
            place = whole(places[cell.label]) - 1
            if place >= 0:
                _teach_cell(work, cell, shares[place], sign, left)
                missing &= ~(1 << place)
        for place in range(count if missing and sign > 0 else 0):
            if missing >> place & 1:
                position = add_cell(tables, row, whole(shares[place].label), count)
                _teach_cell(work, cells[position], shares[place], sign, left)
    for index in range(count):
        places[shares[index].label] = 0


@inline
def _teach_cell(work: Work, cell: Any, share: Any, sign: float, left: float) -> None:
    slow = np.float64(share.slow)
    cell.recent += sign * left * np.float64(share.recent)
    cell.pro = max(cell.pro + sign * max(slow, 0.0), 0.0)
    cell.con = max(cell.con + sign * max(-slow, 0.0), 0.0)
    cell.slow = slow_score(cell.pro, cell.con, work.tuning.slow_alpha)


@inline
def slow_score(pro: Any, con: Any, alpha: float) -> Any:
    """A sign test's z. Unlike a log ratio, it keeps growing with a lead that keeps being useful."""
    return (pro - con) / np.sqrt(alpha * (pro + con + alpha))


@inline
def plain_score(count: Any, alpha: float) -> Any:
    return np.log(1 + count / alpha)
