"""What every state does, in a folder or on a topic."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from stream_nb.engine.spool import Spool


class Entry(NamedTuple):
    """One step of a state's history. A snapshot replaces all before it; a commit adds to it."""

    is_snapshot: bool
    payload: bytes


class DeposedError(Exception):
    """A commit did not apply, or may not have. Discard uncommitted work, rewind and read again."""


class State(Protocol):
    name: str
    group: str
    """A consumer group's name that no other state has."""

    def read(self, timeout: float = 0) -> Iterator[Entry]:
        """Every entry not yet read or written here, up to the log's present end.

        The first ever is a snapshot, and so is the first after a gap. A state with no commit
        yields nothing. With nothing new, blocks for at most `timeout` s.
        """

    def rewind(self) -> None:
        """Make the next `read` start again from the best snapshot."""

    def lead(self) -> bool:
        """Whether this process is the learner now. Cheap, so the loop asks before every step.

        The first call joins the election. A folder with another learner raises StreamNBError.
        After the answer turns True, `read` to the end before committing.
        """

    def spool(self) -> Spool:
        """The waiting events as of the last entry read, with anything uncommitted cut off."""

    def commit(self, payload: bytes, waiting: range) -> None:
        """Add `payload` to the log, with the bytes of the spool that are in use, and block until
        it has applied. A state's first commit must be whole, as it is read as a snapshot.

        Raises DeposedError if another learner came between, and StreamNBError if it can't write.
        """

    @property
    def wants_snapshot(self) -> bool:
        """Whether commits have piled up enough to slow a restore."""

    def snapshot(self, payload: bytes) -> None:
        """Store the whole state as of the last commit, and delete what that makes needless."""

    def close(self) -> None: ...
