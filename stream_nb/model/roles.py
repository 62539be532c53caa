"""The part of a model file that says which fields were the label and the id."""

import msgspec

from stream_nb.model import snapshot

_SECTION = "roles"


class Roles(msgspec.Struct):
    label: str | None = "label"
    id: str | None = "id"
    format: int = snapshot.FORMAT

    def as_section(self) -> dict[str, bytes]:
        return {_SECTION: msgspec.msgpack.encode(self)}

    @classmethod
    def read(cls, sections: dict[str, bytes]) -> "Roles":
        roles: Roles = snapshot.decode(sections[_SECTION], cls) if _SECTION in sections else cls()
        return roles
