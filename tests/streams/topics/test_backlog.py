import heapq

from hypothesis import given
from hypothesis import strategies as st

from stream_nb.kafka import Records
from stream_nb.streams.topics.backlog import BATCH_BYTES, BUFFER_BYTES, Backlog


def records(partition, first, times, value=b""):
    count, offsets = len(times), range(first, first + len(times))
    nothing = [None] * count
    return Records([partition] * count, offsets, times, nothing, [value] * count, nothing)


def drain(backlog, partitions, choose):
    """Fetch in pieces of any size and order, and give all that comes out."""
    fetched, out = [0] * len(partitions), []
    behind = [partition for partition, times in enumerate(partitions) if times]
    while behind:
        partition = choose(st.sampled_from(behind))
        first = fetched[partition]
        times = partitions[partition][first : first + choose(st.integers(1, 5))]
        backlog.add(records(partition, first, times))
        fetched[partition] += len(times)
        behind = [p for p in behind if fetched[p] < len(partitions[p])]
        backlog.release(behind)
        while backlog.ready:
            taken = backlog.take(choose(st.integers(1, 7)))
            out += zip(taken.timestamps, taken.partitions, taken.offsets, strict=True)
    return out


@given(st.lists(st.integers(0, 3), max_size=40), st.data())
def test_any_way_of_fetching_gives_timestamp_order(homes, data):
    partitions = [[time for time, home in enumerate(homes) if home == p] for p in range(4)]
    out = drain(Backlog(), partitions, data.draw)
    assert [time for time, _, _ in out] == list(heapq.merge(*partitions))


@given(st.lists(st.lists(st.integers(-1, 9), max_size=15), max_size=4), st.data())
def test_each_partition_keeps_its_order_whatever_its_timestamps(partitions, data):
    out = drain(Backlog(), partitions, data.draw)
    for partition, times in enumerate(partitions):
        assert [offset for _, p, offset in out if p == partition] == list(range(len(times)))


def test_a_partition_that_is_ahead_is_paused_until_half_of_its_share_is_left():
    backlog = Backlog()
    backlog.add(records(0, 0, range(100, 170), bytes(BUFFER_BYTES // 64)))
    backlog.add(records(1, 0, [1]))
    assert backlog.crowded() == {0}
    for offset, (time, paused) in enumerate([(110, {0}), (160, set())], 1):
        backlog.add(records(1, 4 * offset, [time] * 4))
        backlog.release([0, 1])
        while backlog.ready:
            assert sum(map(len, backlog.take(100).values)) <= BATCH_BYTES
        assert backlog.crowded() == paused
