import random

import pytest

from stream_nb.model import Model, Settings
from tests.model import reference
from tests.model.streams import TEXTBOOK_MODELS, answers, mixed_stream


def test_reference_gives_the_published_example():
    """Manning, Raghavan and Schütze, Introduction to Information Retrieval, chapter 13."""
    documents = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"]
    joints = {
        "textbook": (3 / 4 * (3 / 7) ** 3 / 14 / 14, 1 / 4 * (2 / 9) ** 5),
        "bernoulli": (3 / 4 * 4 / 5 / 5 / 5 * (3 / 5) ** 3, 1 / 4 * (2 / 3) ** 6),
    }
    for name, (china, other) in joints.items():
        slow = reference.Textbook(name)
        for document in documents:
            slow.learn({"text": document}, "China")
        slow.learn({"text": "Tokyo Japan Chinese"}, "other")
        answer = slow.predict({"text": "Chinese Chinese Chinese Tokyo Japan"})
        assert answer["China"] == pytest.approx(china / (china + other))


@pytest.mark.parametrize("name", TEXTBOOK_MODELS)
@pytest.mark.parametrize(("alpha", "weighted"), [(1.0, False), (0.3, True), (1e-120, False)])
def test_textbook_kernels_agree_with_the_reference(name, alpha, weighted):
    stream, rng = mixed_stream(200, seed=1, classes=6), random.Random(0)
    weights = [rng.choice((0.25, 1, 2.5)) if weighted else 1 for _ in stream]
    alpha = (
        max(alpha, 1e-6) if name == "bernoulli" else alpha
    )  # where the reference's 1 − p is exact
    fast = answers(Model(Settings(model=name, alpha=alpha)), stream, weights=weights)
    slow = reference.Textbook(name, alpha)
    for answer, (event, label), weight in zip(fast, stream, weights, strict=True):
        assert answer == pytest.approx(slow.predict(event), abs=1e-7)
        slow.learn(event, label, weight)


@pytest.mark.parametrize(("classes", "seed"), [(2, 0), (7, 1)])
def test_auto_kernels_agree_with_the_reference(classes, seed):
    stream = mixed_stream(130, seed, classes)
    stream += [(event, "class 0") for event, _ in stream[:25]] + stream[25:35]  # a sorted run
    slow = reference.Auto()
    for answer, (event, label) in zip(answers(Model(Settings()), stream), stream, strict=True):
        assert answer == pytest.approx(slow.predict(event), abs=1e-3)
        slow.learn(event, label)
