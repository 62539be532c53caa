"""Runs a throw-away Apache Kafka broker on loopback until it is interrupted."""

import argparse
import signal
import sys

from tests.broker import Broker, BrokerUnavailableError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def leave(*_):
    for number in STOP_SIGNALS:  # A second signal must not cut the clean-up short.
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.broker", description=__doc__)
    parser.add_argument("port", nargs="?", type=int, help="a free one by default")
    port = parser.parse_args().port
    for number in STOP_SIGNALS:
        signal.signal(number, leave)
    try:
        with Broker(port) as broker:
            print(broker.address, flush=True)
            broker.wait()
    except (BrokerUnavailableError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
