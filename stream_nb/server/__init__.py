"""The HTTP API, the dashboard and Prometheus's metrics, for a learner or a replica."""

from stream_nb.server.listener import listening

__all__ = ["listening"]
