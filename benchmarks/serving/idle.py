"""Requests a second from an idle `serve`, beside river behind FastAPI."""

import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import stream_nb
from benchmarks.serving.load import load, server
from benchmarks.serving.messages import lessons

# Connections, events in a request, and the peer's ways to answer, of which the faster counts.
CASES = [
    (32, 1, ["/predict"]),
    (1, 1, ["/predict"]),
    (4, 100, ["/predict-list", "/predict-many"]),
]


def measure(seconds: int = 3, repeats: int = 3) -> list[dict[str, Any]]:
    """A row for each case, with the requests a second of each repeat. The two take turns."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.snb"
        stream_nb.evaluate(lessons(), save=file)
        with (
            server("stream_nb", "serve", file, "--listen") as ours,
            server("benchmarks.serving.peer") as peer,
        ):
            rows = []
            for connections, batch, peer_paths in CASES:
                urls = [ours.base_url.join("/predict"), *map(peer.base_url.join, peer_paths)]
                rounds = [
                    [load(url, seconds, connections, batch)["requests_per_second"] for url in urls]
                    for _ in range(repeats)
                ]
                own, *peers = zip(*rounds, strict=True)
                best = max(peers, key=median)
                rows.append(
                    {"connections": connections, "batch": batch, "stream-nb": own, "peer": best}
                    | {"ratio": median(own) / median(best)}
                )
            return rows
