"""Error and calibration of `auto` and `textbook`, beside the peers' recorded errors."""

from collections.abc import Iterator
from statistics import geometric_mean, mean

from benchmarks.datasets import from_arguments, peer_errors
from benchmarks.generated import Stream
from benchmarks.harness import table
from benchmarks.trials import Answers, Learner, typical


def tables(streams: list[Stream], peers: dict[str, tuple[float, float]]) -> Iterator[str]:
    auto = [Learner("auto").answers(stream) for stream in streams]
    textbook = [Learner("textbook").answers(stream) for stream in streams]
    errors = {"auto": [each.error for each in auto], "textbook": [each.error for each in textbook]}
    if all(stream.name in peers for stream in streams):
        errors["river"] = [peers[stream.name][0] for stream in streams]
        errors["Vowpal Wabbit"] = [peers[stream.name][1] for stream in streams]
    yield _errors(streams, errors)
    yield _calibration(streams, auto, textbook)


def _errors(streams: list[Stream], errors: dict[str, list[float]]) -> str:
    columns = {name: [*column, typical(column)] for name, column in errors.items()}
    if "river" in errors:
        best = map(min, errors["river"], errors["Vowpal Wabbit"])
        ratios = [ours / theirs for ours, theirs in zip(errors["auto"], best, strict=True)]
        columns["auto ÷ best peer"] = [*ratios, geometric_mean(ratios)]
    names = [[stream.name, f"{len(stream):,}", len(stream.classes)] for stream in streams]
    rows = zip([*names, ["Geometric mean", "", ""]], *columns.values(), strict=True)
    return table(
        "Error",
        "Percent of events answered wrongly, test then train in the stream's order.",
        ["Stream", "Events", "Classes", *columns],
        ([*name, *(f"{figure:.2f}" for figure in figures)] for name, *figures in rows),
    )


def _calibration(streams: list[Stream], *models: list[Answers]) -> str:
    gaps = [[answers.calibration_error for answers in model] for model in models]
    names = [*(stream.name for stream in streams), "Mean"]
    columns = ([f"{gap:.1f}" for gap in [*column, mean(column)]] for column in gaps)
    return table(
        "Calibration error",
        "Points between the top probability and how often it is right, over ten equal bins.",
        ["Stream", "auto", "textbook"],
        zip(names, *columns, strict=True),
    )


def main() -> None:
    streams, folder = from_arguments("accuracy", __doc__)
    print(*tables(streams, peer_errors(folder)), sep="\n")


if __name__ == "__main__":
    main()
