"""The HTTP API: its speed beside river behind FastAPI, and its latency while it learns.

Run `python -m benchmarks http`. It needs wrk, and Java for the broker.
"""
