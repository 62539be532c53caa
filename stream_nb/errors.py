"""The error that users are meant to read."""


class StreamNBError(ValueError):
    """Something that the user can put right. The message names the cause and the cure."""
