"""One spell as the learner: from taking the lead to the end, or to losing it."""

import logging
import queue
import time
from concurrent.futures import Future
from typing import Any

from stream_nb.engine.engine import Engine, Outcome
from stream_nb.engine.records import Batch
from stream_nb.engine.spool import Spool
from stream_nb.errors import StreamNBError
from stream_nb.pipeline.backups import Backups
from stream_nb.pipeline.service import NotReadyError, Service, now_ms
from stream_nb.pipeline.survey import Survey
from stream_nb.state.base import DeposedError
from stream_nb.streams.base import Position
from stream_nb.streams.outputs import place

log = logging.getLogger(__name__)

Request = tuple[Batch, "Future[dict[str, int]]"]

PROBATION_RECORDS = 100
_ONE_CLASS_SECONDS = 600


class Term:
    """What the loop drives while this process leads. Without a state, it keeps nothing.

    On `probation`, nothing is committed until a record is accepted: a source of the wrong kind
    must not be read to its end and lost.
    """

    def __init__(
        self,
        service: Service,
        engine: Engine,
        spool: Spool,
        *,
        requests: "queue.SimpleQueue[Request]",
        backups: Backups | None,
        probation: bool,
    ) -> None:
        self._service = service
        self._replica = service.replica
        self._knowledge = engine.knowledge
        self._engine = engine
        self._spool = spool
        self.survey = Survey(engine.knowledge, service.options.named_fields())
        self._requests = requests
        self._backups = backups
        self._failures: list[dict[str, Any]] | None = [] if probation else None
        self._waiting: list[tuple[Future[dict[str, int]], dict[str, int]]] = []
        self._changed = self._stepped = False
        self._next_one_class_note = 0.0

    def keep_up(self) -> bool:
        state = self._replica.state
        if state and not state.lead():
            raise DeposedError
        for _ in range(self._requests.qsize()):
            batch, future = self._requests.get()
            if future.set_running_or_notify_cancel():
                parts = batch.cut(self._service.batch_limit)
                rejected = sum(len(self._step(part).rejects) for part in parts)
                self._waiting.append(
                    (future, {"accepted": len(batch) - rejected, "rejected": rejected})
                )
                self._failures = None
        return bool(self._waiting)

    @property
    def batch_limit(self) -> int:
        if self._failures is not None:
            return PROBATION_RECORDS - len(self._failures)
        return self._service.batch_limit

    def step(self, batch: Batch) -> Outcome:
        self.survey.look(batch)
        outcome = self._step(batch)
        if len(outcome.rejects) < len(batch):
            self._failures = None
        elif self._failures is not None:
            self._failures += outcome.rejects
            if len(self._failures) >= PROBATION_RECORDS:
                self._refuse_if_all_failed()
        return outcome

    def finish(self) -> None:
        """The sources have ended."""
        self._refuse_if_all_failed()
        with self._replica.lock:
            self._engine.finish()
        self.survey.conclude()
        self._note_one_class()

    def _refuse_if_all_failed(self) -> None:
        if self._failures:
            count, first = len(self._failures), self._failures[0]
            which = f"The first {count} records all" if count > 1 else "The only record"
            raise StreamNBError(
                f"{which} failed, so nothing was committed. At {place(first['source'])}:"
                f" {first['cause']} To pass over bad records, give --rejects."
            )

    def begin(self, sources: dict[str, Position], sinks: dict[str, Position], whole: bool) -> None:
        """Commit before the first write, so that a restart knows where each output stood."""
        self._write(sources, sinks, whole)

    def commit(self, sources: dict[str, Position], sinks: dict[str, Position]) -> bool:
        if self._failures is not None:
            return False
        saved = self._knowledge.ledger.sources
        if self._changed or any(saved.get(name) != at for name, at in sources.items()):
            self._write(sources, sinks, whole=False)
            if self._replica.state:  # A replay of a sorted file has more classes to come.
                self._note_one_class()
        while self._waiting:
            future, counts = self._waiting.pop()
            future.set_result(counts | {"model": self._knowledge.model.lessons})
        self._tidy(ending=False)
        return True

    def end(self) -> None:
        """Call it after the last commit."""
        if self._failures is None:
            self._tidy(ending=True)

    def close(self) -> None:
        """Fail the requests that were never committed."""
        while self._waiting:
            self._waiting.pop()[0].set_exception(stopped_learning())

    def _tidy(self, ending: bool) -> None:
        state = self._replica.state
        # Commits hold the events that were learned. A state at rest should hold only counts.
        if state and (state.wants_snapshot or (ending and self._stepped)):
            state.snapshot(self._knowledge.snapshot())
        if self._backups:
            self._backups.save_if_due(self._knowledge, ending)

    def _step(self, batch: Batch) -> Outcome:
        with self._replica.lock:
            outcome = self._engine.step(batch, now_ms())
        self._changed = self._stepped = True
        return self._service.count(outcome)

    def _write(self, sources: dict[str, Position], sinks: dict[str, Position], whole: bool) -> None:
        knowledge, state = self._knowledge, self._replica.state
        ledger = knowledge.ledger
        if state is None:
            self._spool.drop_before(ledger.spool_start)
        else:
            ledger.sources, ledger.sinks = ledger.sources | sources, ledger.sinks | sinks
            changes = knowledge.changes()
            waiting = range(ledger.spool_start, ledger.spool_end)
            state.commit(knowledge.snapshot() if whole else changes, waiting)
            self._replica.committed_at = time.monotonic()
        self._changed = False

    def _note_one_class(self) -> None:
        knowledge = self._knowledge
        counts = zip(knowledge.class_names(), knowledge.model.class_counts(), strict=True)
        learned = [name for name, count in counts if count]
        if len(learned) == 1 and time.monotonic() >= self._next_one_class_note:
            self._next_one_class_note = time.monotonic() + _ONE_CLASS_SECONDS
            log.warning(
                "Only %r has been learned, so every prediction is null. If people report only"
                " that class, --unlabelled-as CLASS learns an event as CLASS when its"
                " --label-wait ends.",
                learned[0],
            )


def stopped_learning() -> NotReadyError:
    return NotReadyError(
        "This process stopped learning before it could confirm these records. Send them again"
        " to the learner: records with ids take effect once."
    )
