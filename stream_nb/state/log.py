"""Reading and writing a commit log, whatever keeps its records."""

import secrets
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from stream_nb.state.base import DamagedStateError, DeposedError, Entry
from stream_nb.state.chain import Applied, Chain, restore
from stream_nb.state.records import (
    ORIGIN,
    PART_BYTES,
    Body,
    Kind,
    Link,
    Owner,
    Waiting,
    compress,
    split,
)

# Below this much to replay, a snapshot would save a restore no time worth having.
MIN_BACKLOG_BYTES = 8 * 2**20


class Fetched(NamedTuple):
    """Every record that has an offset from `start` up to `end`, which is the next to read."""

    start: int
    end: int
    records: list[tuple[int, bytes]]


class Medium(Protocol):
    """Keeps records in order. Any call may raise StreamNBError."""

    def fetch(self, offset: int, timeout: float) -> Fetched:
        """Read from `offset`, or from the oldest record if that one is deleted, to the present end.

        With nothing to read, blocks for at most `timeout` s.
        """

    def append(self, records: list[bytes]) -> list[int]:
        """Block until the records are durable, and return their offsets.

        Any of them may be stored more than once, also later and also if this raises.
        """

    def delete_before(self, offset: int) -> None: ...


class CommitLog:
    """One process's view of a log. It changes only by taking the log's records in order."""

    def __init__(self, name: str, medium: Medium, part_bytes: int = PART_BYTES) -> None:
        self.name = name
        self._medium = medium
        self._part_bytes = part_bytes
        self._chain: Chain | None = None
        self._next_offset = 0
        self._unread: deque[Applied] = deque()
        self._claim: tuple[Owner, int] | None = None

    def read(self, timeout: float = 0) -> Iterator[Entry]:
        if self._chain is not None:
            self._take(self._medium.fetch(self._next_offset, 0 if self._unread else timeout))
        if self._chain is None or self._chain.loss:
            self._restore()
        while self._unread:
            body = self._unread.popleft().body
            yield Entry(body.whole, body.payload())

    def rewind(self) -> None:
        self._chain = None
        self._unread.clear()

    @property
    def waiting(self) -> Waiting:
        """The part of the spool that the last commit vouches for."""
        return self._caught_up().waiting

    def claim(self, group: str | None) -> None:
        """Void every commit still to come from any other learner."""
        owner = Owner(secrets.randbits(63), group)
        _, stored = self._append(Kind.CLAIM, ORIGIN, Body(owner))
        self._claim = owner, stored[-1][0]

    @property
    def successor(self) -> Owner | None:
        """Whoever is known to have claimed the log since this process did."""
        if self._claim is None or self._chain is None:
            return None
        owner, offset = self._claim
        is_newer = self._next_offset > offset and self._chain.owner != owner
        return self._chain.owner if is_newer else None

    def write(self, payload: bytes, waiting: Waiting) -> None:
        """Add a commit, and block until it has applied. After any error the log is rewound."""
        try:
            chain = self._caught_up()
            if chain.head is None or (self._claim and self._claim[0] != chain.owner):
                raise DeposedError(f"Another process has claimed {self.name}")
            body = Body(chain.owner, waiting, not chain.has_content, compress(payload))
            link_id = self._add(Kind.COMMIT, chain.head, body)
            if not self._unread or self._unread.popleft().id != link_id or self._unread:
                raise DeposedError(f"Another process wrote to {self.name} first")
        except BaseException:
            self.rewind()
            raise

    @property
    def wants_snapshot(self) -> bool:
        chain = self._chain
        if chain is None or not chain.has_content:
            return False
        return chain.backlog_bytes > max(chain.snapshot_bytes, MIN_BACKLOG_BYTES)

    def snapshot(self, payload: bytes) -> None:
        chain = self._chain
        # With entries unread, the payload is older than the head that it would claim to cover.
        if chain is None or chain.head is None or not chain.has_content or self._unread:
            return
        covered = chain.head
        self._add(Kind.SNAPSHOT, covered, Body(chain.owner, chain.waiting, True, compress(payload)))
        # A record that straddles this offset names an older parent, so it could never apply.
        self._medium.delete_before(covered.offset)

    def _caught_up(self) -> Chain:
        if self._chain is None or self._unread:
            raise DeposedError(f"{self.name} has entries that this process has not read")
        return self._chain

    def _append(self, kind: Kind, parent: Link, body: Body) -> tuple[int, list[tuple[int, bytes]]]:
        link_id = secrets.randbits(63)
        parts = split(kind, link_id, parent, body, self._part_bytes)
        return link_id, list(zip(self._medium.append(parts), parts, strict=True))

    def _add(self, kind: Kind, parent: Link, body: Body) -> int:
        """Append a record and take the log up to it. Returns the record's id."""
        link_id, stored = self._append(kind, parent, body)
        expected = range(self._next_offset, self._next_offset + len(stored))
        if [offset for offset, _ in stored] == list(expected):
            # Nothing came between, so reading them back would tell nothing new.
            self._take(Fetched(expected.start, expected.stop, stored))
        else:
            self._take(self._medium.fetch(self._next_offset, 0))
        return link_id

    def _take(self, fetched: Fetched) -> None:
        chain = self._chain
        if chain is None or fetched.start != self._next_offset:
            self.rewind()
            return
        for offset, raw in fetched.records:
            if applied := chain.add(offset, raw):
                self._unread.append(applied)
            self._next_offset = offset + 1
        self._next_offset = fetched.end

    def _restore(self) -> None:
        self.rewind()
        fetched = self._medium.fetch(0, 0)
        self._chain, history = restore(self.name, fetched.start, fetched.records)
        self._next_offset = fetched.end
        if self._chain.loss:
            raise DamagedStateError.of_log(self.name, self._chain.loss)
        self._unread.extend(history)
