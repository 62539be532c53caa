"""Tags support tickets with a team, asks people about the unsure ones, and learns their answers.

Reads    tickets     {"id": "t-204", "subject": "...", "body": "..."}
         answers     {"id": "t-204", "team": "billing"}, from review or to correct a tag
Writes   tagged      each ticket that it is sure of, with the team as its prediction
         review      the others, with the likeliest teams, and a small audit sample
         ticket-rejects   records that are neither a ticket nor an answer, with the cause
"""

import argparse
import logging
import sys
from typing import Any

from stream_nb import Pipeline, StreamNBError


def route(ticket: dict[str, Any]) -> str:
    needs_a_person = ticket["prediction"] is None or ticket.get("audit")
    return "review" if needs_a_person else "tagged"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--brokers", default="localhost:9092", help="default: %(default)s")
    parser.add_argument("--prefix", default="", help="put before each topic's name")
    parser.add_argument(
        "--state", default="ticket-tagger-state", help="a folder or a kafka:// topic"
    )
    parser.add_argument("--threshold", default=0.9, type=float, help="default: %(default)s")
    arguments = parser.parse_args()
    topics = f"kafka://{arguments.brokers}/{arguments.prefix}"

    Pipeline(
        f"{topics}tickets",
        labels=f"{topics}answers",
        label="team",
        state=arguments.state,
        output={"tagged": f"{topics}tagged", "review": f"{topics}review"},
        route=route,
        rejects=f"{topics}ticket-rejects",
        threshold=arguments.threshold,
        # If people saw only the unsure tickets, nothing would tell how good the sure tags are.
        audit=0.02,
        top=3,
        keep="*",
    ).run()


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("stream_nb").setLevel(logging.INFO)
    try:
        main()
    except StreamNBError as error:
        sys.exit(f"Error: {error}")
