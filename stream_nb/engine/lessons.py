"""Gathers what the join decides, to put it to the model and the metrics in one go."""

import numpy as np

from stream_nb.engine.answers import Answerer, Answers
from stream_nb.engine.knowledge import Knowledge
from stream_nb.engine.labels import NO_LABEL
from stream_nb.engine.waiting import Entry, WaitingRoom
from stream_nb.features import Packed

_FLOAT_BYTES = 8
_NAN_BYTE = b"\xff"


class Lessons:
    """Rows for the model, in order. A row is an event to answer, or a late label to learn."""

    def __init__(self, knowledge: Knowledge, answerer: Answerer, room: WaitingRoom) -> None:
        self._knowledge = knowledge
        self._answerer = answerer
        self._room = room
        self.rows: list[tuple[Entry, Entry | None, int, int]] = []
        """(entry, the entry that holds its prediction if it is late, class to learn, to score)"""
        self._answers: list[Answers] = []

    def flush(self) -> None:
        """Run the rows, fill in their entries' predictions and receipts, and write the entries."""
        if self.rows:
            self._run()
        self._room.write()

    def finish(self) -> Answers:
        """Flush, and hand over the answers to all events since the last call."""
        if not self._answers:
            self._run()
        self.flush()
        answers, self._answers = Answers.join(self._answers), []
        return answers

    def _run(self) -> None:
        rows, self.rows = self.rows, []
        events = Packed.join([row[0].event or b"" for row in rows])
        lessons = np.array([row[2] for row in rows], np.int32)
        answers, receipts = self._answerer.ask(events, lessons, receipts=True)
        assert receipts is not None
        era = self._knowledge.ledger.era
        flat, stride = (
            answers.probabilities.tobytes(),
            _FLOAT_BYTES * answers.probabilities.shape[1],
        )
        start = 0
        for (entry, tested, lesson, _), predicted, receipt in zip(
            rows, answers.predicted.tolist(), receipts, strict=True
        ):
            if tested is None:
                entry.predicted = predicted
                entry.probabilities = flat[start : start + _FLOAT_BYTES * entry.width]
            else:
                entry.predicted, entry.probabilities = tested.predicted, tested.probabilities
            if lesson != NO_LABEL:
                entry.taught, entry.receipt, entry.era = lesson, receipt, era
            start += stride

        answers = answers.pick(np.array([row[1] is None for row in rows], np.bool_))
        audited = np.array([row[0].audit for row in rows if row[1] is None], np.bool_)
        self._answers.append(answers)
        self._knowledge.evaluation.count(answers.predicted, audited)
        self._score([(row[0], row[3]) for row in rows if row[3] != NO_LABEL], stride)

    def _score(self, labelled: list[tuple[Entry, int]], stride: int) -> None:
        """Score each label against the prediction that was made when its event came."""
        if labelled:
            padded = (entry.probabilities.ljust(stride, _NAN_BYTE) for entry, _ in labelled)
            self._knowledge.evaluation.score(
                np.frombuffer(bytearray().join(padded)).reshape(len(labelled), -1),
                np.array([entry.predicted for entry, _ in labelled], np.int32),
                np.array([label for _, label in labelled], np.int32),
                np.array([entry.audit for entry, _ in labelled], np.bool_),
            )
