"""Picks one of several processes, by who a consumer group gives partition 0 to."""

import threading
import time
from contextlib import closing

from stream_nb.kafka.errors import UnreachableError
from stream_nb.kafka.interface import SESSION_SECONDS, Cluster
from stream_nb.kafka.patience import RETRY_SECONDS

_DOUBT_SECONDS = 2


class Election:
    """Stands from the moment it is made, in a thread of its own, so a busy leader stays leader.

    Two may lead at once for a moment. What they write must be fenced by other means.
    """

    def __init__(self, cluster: Cluster, topic: str, group: str) -> None:
        self._cluster, self._topic, self._group = cluster, topic, group
        self._leads_until = 0.0
        self._error: Exception | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="election", daemon=True)
        self._thread.start()

    @property
    def leading(self) -> bool:
        """Never blocks. Raises KafkaError if the cluster refuses the group."""
        if self._error:
            raise self._error
        return time.monotonic() < self._leads_until

    def close(self) -> None:
        """Leave the group, so that another takes over without waiting out the session."""
        self._closed.set()
        self._thread.join(SESSION_SECONDS / 2)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._stand()
            except UnreachableError:
                self._closed.wait(RETRY_SECONDS)
            except Exception as error:
                self._error = error
                return

    def _stand(self) -> None:
        with closing(self._cluster.member(self._topic, self._group)) as member:
            polled_at = doubt_until = time.monotonic()
            while not self._closed.is_set():
                member.poll(1, 0.1)
                now = time.monotonic()
                if now - polled_at > SESSION_SECONDS:  # Frozen: a heartbeat must first tell.
                    doubt_until = now + _DOUBT_SECONDS
                leads = 0 in member.unplaced() and now >= doubt_until
                self._leads_until, polled_at = now + SESSION_SECONDS if leads else 0, now
            self._leads_until = 0
