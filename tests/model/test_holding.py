import threading

import pytest

from stream_nb.model import driver
from tests.model.streams import MODELS, answers, predict
from tests.model.test_promises import STREAM, small


@pytest.mark.parametrize("name", MODELS)
def test_answers_go_on_during_an_eviction_and_change_nothing(name, monkeypatch):
    lock, meanwhile, choose = threading.Lock(), [], driver.choose_survivors
    alone, shared = small(name), small(name)
    expected = answers(alone, STREAM)

    def ask_then_choose(work):
        assert not lock.locked()
        meanwhile.append(sum(predict(shared, {"text": "w1 Long2", "size": 1}).values()))
        return choose(work)

    monkeypatch.setattr(driver, "choose_survivors", ask_then_choose)
    with shared.holding(lock):
        assert answers(shared, STREAM) == expected
        assert lock.locked()
    assert meanwhile
    assert meanwhile == pytest.approx([1] * len(meanwhile))
    assert shared.snapshot() == alone.snapshot()
