"""Reaching a field of a nested object by its dotted name."""

from typing import Any


def take_nested(event: dict[str, Any], name: str, default: Any) -> Any:
    """Remove a field from `event`, and give its value. The objects inside are left as they were.

    >>> event = {"text": "hi", "review": {"verdict": "ham"}}
    >>> take_nested(event, "review.verdict", None), event
    ('ham', {'text': 'hi'})
    """
    outer, _, inner = name.partition(".")
    if name in event or not isinstance(event.get(outer), dict):
        return event.pop(name, default)
    # A copy, because the caller's own events and the kept fields share nested objects.
    rest = event[outer] = dict(event[outer])
    value = take_nested(rest, inner, default)
    if not rest:
        del event[outer]
    return value
