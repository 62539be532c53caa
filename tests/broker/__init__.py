"""A real Apache Kafka broker on loopback, started with the standard library alone."""

from tests.broker.jars import BrokerUnavailableError
from tests.broker.process import Broker, free_port

__all__ = ["Broker", "BrokerUnavailableError", "free_port"]
