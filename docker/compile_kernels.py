"""Uses each part of stream-nb once, which leaves every kernel compiled in Numba's cache."""

import tempfile
from pathlib import Path
from typing import Any

from stream_nb import Pipeline, evaluate, load

events = [
    {"id": number, "text": f"mail {number} {number % 2}", "size": number, "read": True}
    for number in range(300)
]
labels = [{"id": number, "label": number % 2} for number in range(300)]
correction = {"id": 0, "label": 1}
records: list[Any] = [*events, *labels, correction, {"text": "mail", "label": 0}]
# Far more words than fit, so that the model evicts and then closes the holes.
wordy = [
    {"text": " ".join(f"w{number}x{place}" for place in range(200)), "label": number % 2}
    for number in range(300)
]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for kind in ("auto", "textbook"):
        for _ in ("start", "resume"):
            pipeline = Pipeline(
                records, state=folder / kind, output=folder / f"{kind}.jsonl", model=kind
            )
            pipeline.run()
        pipeline.predict(events)
        pipeline.explain(events[0])

        evaluate(wordy, model=kind, max_memory="16KB", save=folder / "model.snb")
        model = load(folder / "model.snb")
        model.merge(load(folder / "model.snb"))
        model.learn_one(events[0], "1")
        model.predict_proba_one(events[0])
