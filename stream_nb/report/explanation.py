"""What `explain` prints: Bayes' rule for one event, laid out like a worked example."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stream_nb.report.terminal import printable

Explanation = dict[str, Any]
Feature = dict[str, Any]

_MOST_COLUMNS = 3  # classes side by side, in 80 characters
_MOST_CLASSES = 6
_MOST_FEATURES = 10
_MOST_UNSEEN = 12
_LONGEST_NAME = 60
_BAR_WIDTH = 14
_TEXT_KINDS = ("word", "bigram", "prefix")


def worked_example(explanation: Explanation) -> RenderableType:
    """The working of `Model.explain`, with the strongest features and the rest as one factor."""
    if not explanation["classes"]:
        return Text("The model has learned nothing yet, so there is nothing to explain.")
    explanation = explanation | {"features": _lines(explanation["features"])}
    parts: list[RenderableType] = [
        _verdict(explanation),
        Text("1. Multiply each class's prior by the likelihood of each feature.", "bold"),
        _joints(explanation),
        Text("\n", "dim").join(_notes(explanation)),
        Text("2. Add up the joints to get the evidence.", "bold") + _evidence(explanation),
        Text("3. Posterior = prior × standardized likelihood P(x|y) / P(x).", "bold"),
        _posteriors(explanation),
    ]
    return Group(*[spaced for part in parts if part for spaced in (Text(), part)][1:])


def _lines(features: list[Feature]) -> list[Feature]:
    """Features that read the same, such as the bins of three widths that hold 0, share a line."""
    lines: dict[str, Feature] = {}
    for feature in features:
        name = repr((feature["field"], feature["feature"], feature["kind"]))
        if first := lines.get(name):
            logs = {c: _log(first, c) + _log(feature, c) for c in first["log_likelihood"]}
            strength, parts = first["strength"] + feature["strength"], first.get("features", 1) + 1
            feature = first | {"log_likelihood": logs, "strength": strength, "features": parts}
        lines[name] = feature
    return sorted(lines.values(), key=lambda line: -line["strength"])


def _verdict(explanation: Explanation) -> Text:
    label, probability = next(iter(explanation["probabilities"].items()))
    alpha = "" if explanation["alpha"] is None else f", alpha {explanation['alpha']:g}"
    return Text.assemble(
        (f"Likeliest class: {_name(label)}, {_percent(probability)}", "bold"),
        f" (model {explanation['model']}{alpha})",
    )


def _joints(explanation: Explanation) -> Table:
    classes, features = explanation["classes"], explanation["features"][:_MOST_FEATURES]
    shown, total = list(classes)[:_MOST_COLUMNS], sum(c["weight"] for c in classes.values())
    table = _table("", *map(_name, shown))
    table.add_column("Speaks for", width=_BAR_WIDTH, no_wrap=True)
    model = explanation["model"]
    counted = model not in ("auto", "complement")
    priors = [
        _cell(_factor(c["log_prior"]), _share(c["weight"], total) if counted else "")
        for c in map(classes.get, shown)
    ]
    table.add_row("  Prior P(y)", *priors)
    longest = _longest_bar(features)
    for feature in features:
        cells = [_cell(_factor(_log(feature, c)), _basis(feature, c, model)) for c in shown]
        table.add_row(Text(f"× {_feature_name(feature)}"), *cells, _vote(feature, shown, longest))
    for title, factors in _remainders(explanation):
        logs = [sum(_log(factor, label) for factor in factors) for label in shown]
        table.add_row(f"× {title}", *map(_factor, logs))
    table.add_section()
    table.add_row("= Joint P(x, y)", *(_factor(classes[c]["log_joint"]) for c in shown))
    return table


def _remainders(explanation: Explanation) -> Iterator[tuple[str, list[Feature]]]:
    """The factors that have no line of their own."""
    weaker, rest = explanation["features"][_MOST_FEATURES:], explanation["rest"]
    if weaker := [*weaker, rest] if rest else weaker:
        count = sum(factor.get("features", 1) for factor in weaker)
        yield f"{count:,} weaker feature{'s' * (count > 1)}", weaker
    if explanation["absent"]:
        yield "the words it lacks", [explanation["absent"]]


def _vote(feature: Feature, shown: Sequence[Hashable], longest: float) -> RenderableType:
    """Which of the two likeliest classes the feature favours, and by how much."""
    if feature["strength"] < 1e-9:
        return ""
    winner = max(shown[:2], key=lambda label: _log(feature, label))
    colour = "green" if winner == shown[0] else "red"
    return Group(Text(_name(winner), colour), _bar(feature["strength"] / longest, colour))


def _longest_bar(features: list[Feature]) -> float:
    """A feature that rules a class out fills its bar, and must not dwarf the others."""
    finite = [f for f in features if None not in list(f["log_likelihood"].values())[:2]]
    return float(max((feature["strength"] for feature in finite), default=0) or 1)


def _notes(explanation: Explanation) -> Iterator[Text]:
    if explanation["model"] == "auto":
        yield Text(
            "This model weights the prior and each likelihood by how reliable it has proved, and"
            " scales a likelihood so that 1 is no evidence: a joint can exceed 1. Under each"
            " factor: how many of the class's lessons had the feature."
        )
    else:
        if explanation["model"] == "complement":
            yield Text("This model uses no prior, and counts a word in all the other classes.")
        first = next(iter(explanation["classes"]))
        sums = (_smoothing(explanation, feature, first) for feature in explanation["features"])
        if example := next(filter(None, sums), None):
            yield Text(example)
    if any(feature["kind"] == "number" for feature in explanation["features"][:_MOST_FEATURES]):
        yield Text("Under a number's factor: its mean ± standard deviation in the class.")
    if not explanation["features"]:
        yield Text("The model knows none of this event's features.")
    if len(explanation["classes"]) > _MOST_COLUMNS:
        count = len(explanation["classes"])
        yield Text(f"The {_MOST_COLUMNS} likeliest of {count:,} classes; --json has all.")
    if len(explanation["classes"]) > 2 and explanation["features"]:
        yield Text("The bars compare the two likeliest classes.")
    if unseen := explanation["unseen"][:_MOST_UNSEEN]:
        several_fields = len({entry["field"] for entry in unseen} - {""}) > 1
        names = [
            f"{e['field']}: {e['feature']}" if several_fields else e["feature"] for e in unseen
        ]
        more = explanation["unseen_count"] - len(unseen)
        yield Text(
            f"Never seen before, so skipped: {', '.join(map(_name, names))}"
            + (f" and {more:,} more." if more else ".")
        )


def _smoothing(explanation: Explanation, feature: Feature, label: Hashable) -> str | None:
    """How one likelihood follows from its counts, if it is a smoothed frequency."""
    if feature["kind"] == "number" or feature["times"] != 1:
        return None
    model = explanation["model"] if feature["kind"] == "word" else "textbook"
    alpha, choices = explanation["alpha"], 2 if model == "bernoulli" else feature["vocabulary"]
    count, total = _counts(feature, label, explanation["model"])
    if not total + alpha:
        return None
    above = f"({_amount(count)} + {alpha:g})"
    below = f"({_amount(total)} + {alpha:g} × {choices:,})"
    name, value = _feature_name(feature), _factor(_log(feature, label))
    if model == "complement":
        return f"For example, 1 / P({name} | not {_name(label)}) = {below} / {above} = {value}."
    return f"For example, P({name} | {_name(label)}) = {above} / {below} = {value}."


def _evidence(explanation: Explanation) -> Text:
    joints = [_factor(each["log_joint"]) for each in explanation["classes"].values()]
    terms = joints if len(joints) <= _MOST_CLASSES else [*joints[:_MOST_COLUMNS], "…"]
    line = f"\n\nP(x) = {' + '.join(terms)} = {_factor(explanation['log_evidence'])}"
    if set(joints) == {"0"}:
        line += "\nEvery class is ruled out, so the priors stand. Use an alpha above 0."
    return Text(line, "not bold")


def _posteriors(explanation: Explanation) -> Table:
    table = _table("Class", "Prior", "× Standardized", "= Posterior")
    table.add_column(width=_BAR_WIDTH)
    classes = list(explanation["classes"].items())
    rows = [(_name(label), each["prior"], each["posterior"]) for label, each in classes]
    if len(rows) > _MOST_CLASSES:
        _, priors, posteriors = zip(*rows[_MOST_CLASSES - 1 :], strict=True)
        rows[_MOST_CLASSES - 1 :] = [(f"{len(priors):,} others", sum(priors), sum(posteriors))]
    for place, (name, prior, posterior) in enumerate(rows):
        standardized = f"{posterior / prior:.4g}" if prior else "-"
        bar = _bar(posterior, "red" if place else "green")
        table.add_row(Text(name), f"{prior:.4g}", standardized, _percent(posterior), bar)
    return table


def _feature_name(feature: Feature) -> str:
    field, name = _name(feature["field"]), _name(feature["feature"])
    times = "" if feature.get("times", 1) == 1 else f" ({feature['times']:.4g} times)"
    if feature["kind"] == "combination":
        fields, values = (feature[key].split(" & ") for key in ("field", "feature"))
        if len(fields) == len(values):  # unless the user's own words hold an &
            return " & ".join(map("{} = {}".format, map(_name, fields), map(_name, values)))
    if feature["kind"] in _TEXT_KINDS:
        return f'{field}: "{name}"{times}' if field else f'"{name}"{times}'
    return f"{field}{':' if feature['kind'] == 'shape' else ' ='} {name}{times}"


def _basis(feature: Feature, label: Hashable, model: str) -> str:
    if feature["kind"] == "number":
        return f"{feature['mean'][label]:.4g} ± {math.sqrt(feature['variance'][label]):.3g}"
    return _share(*_counts(feature, label, model))


def _counts(feature: Feature, label: Hashable, model: str) -> tuple[float, float]:
    counts, totals = feature["count"], feature["total"]
    if model == "complement" and feature["kind"] == "word":
        return sum(counts.values()) - counts[label], sum(totals.values()) - totals[label]
    return counts[label], totals[label]


def _log(factor: Feature, label: Hashable) -> float:
    """An explanation holds null for an infinite log, as JSON must."""
    log: float | None = factor["log_likelihood"][label]
    if log is None:
        return -math.inf if factor["likelihood"][label] == 0 else math.inf
    return log


def _factor(log: float | None) -> str:
    """A number from its log, as a long text's joint is far too small for a float.

    >>> [_factor(log) for log in (math.log(0.25), -5000.0, None)]
    ['0.25', '3.37e-2172', '0']
    """
    if log is None or not math.isfinite(log):
        return "∞" if log == math.inf else "0"
    if abs(log) < 700:
        return f"{math.exp(log):.4g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.3g}e{exponent:+.0f}" if abs(log) < 1e9 else f"exp({log:.3g})"


def _percent(probability: float) -> str:
    if 0.9999 < probability < 1:
        return ">99.99%"
    return "<0.01%" if 0 < probability < 0.0001 else f"{probability:.2%}"


def _share(count: float, total: float) -> str:
    return f"{_amount(count)} of {_amount(total)}"


def _amount(count: float) -> str:
    return f"{count:,.0f}" if count >= 1000 else f"{count:.4g}"


def _name(text: object) -> str:
    name = printable(text)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _cell(figure: str, counts: str) -> Text:
    return Text.assemble(figure, (f"\n{counts}" if counts else "", "dim"))


def _bar(share: float, colour: str) -> ProgressBar:
    return ProgressBar(1, share, style="dim black", complete_style=colour, finished_style=colour)


def _table(first: str, *figures: str) -> Table:
    table = Table(box=box.SIMPLE, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for header in figures:
        table.add_column(Text(header), justify="right", overflow="fold")
    return table
