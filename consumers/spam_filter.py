"""Sorts mail into an inbox and a quarantine, and learns from what people report.

Reads    mail        {"id": "m-17", "sender": "a@example.com", "subject": "...", "body": "..."}
         reports     {"id": "m-17", "label": "spam"}, or "ham" for mail answered or released
Writes   inbox, quarantine   each mail with its prediction
         mail-rejects        records that are neither mail nor a report, with the cause
"""

import argparse
import logging
import sys
from typing import Any

from stream_nb import Pipeline, StreamNBError


def route(mail: dict[str, Any]) -> str:
    # The prediction is null while the filter is new or unsure, and then the mail gets through.
    is_spam = str(mail["prediction"]).lower() == "spam"
    return "quarantine" if is_spam else "inbox"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--brokers", default="localhost:9092", help="default: %(default)s")
    parser.add_argument("--prefix", default="", help="put before each topic's name")
    parser.add_argument("--state", default="spam-filter-state", help="a folder or a kafka:// topic")
    parser.add_argument("--threshold", default=0.99, type=float, help="default: %(default)s")
    arguments = parser.parse_args()
    topics = f"kafka://{arguments.brokers}/{arguments.prefix}"

    Pipeline(
        f"{topics}mail",
        labels=f"{topics}reports",
        state=arguments.state,
        output={"inbox": f"{topics}inbox", "quarantine": f"{topics}quarantine"},
        route=route,
        rejects=f"{topics}mail-rejects",
        classes=["spam", "ham"],
        # Hiding good mail costs far more than showing spam.
        threshold={"spam": arguments.threshold},
        keep="*",
    ).run()


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("stream_nb").setLevel(logging.INFO)
    try:
        main()
    except StreamNBError as error:
        sys.exit(f"Error: {error}")
