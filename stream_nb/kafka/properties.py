"""Reads `client.properties`, in librdkafka's spelling or Java's, into librdkafka's.

Messages here name settings and never show their values, any of which may be a secret.
"""

import logging
import os
import re
from pathlib import Path

from stream_nb.errors import StreamNBError

log = logging.getLogger(__name__)

# Settings that stream-nb decides itself, each with the values that agree with it, and why.
_OVERRULED = {
    "bootstrap.servers": ((), "the kafka:// address names the brokers"),
    "metadata.broker.list": ((), "the kafka:// address names the brokers"),
    "group.id": ((), "--group names the group"),
    "group.instance.id": ((), "members are not static"),
    "group.protocol": (("classic",), "groups use the classic protocol"),
    "partition.assignment.strategy": (("cooperative-sticky",), "it is cooperative-sticky"),
    "auto.offset.reset": ((), "--start says where to begin"),
    "enable.auto.commit": (("false",), "offsets are committed after their predictions"),
    "isolation.level": (("read_committed",), "aborted records are never read"),
    "allow.auto.create.topics": (("false",), "a missing input is an error"),
    "acks": (("all", "-1"), "every write waits for all replicas"),
    "request.required.acks": (("all", "-1"), "every write waits for all replicas"),
    "enable.idempotence": (("true",), "retries must not reorder records"),
    "enable.partition.eof": (("true",), "it is how the end of a partition is seen"),
    "delivery.report.only.error": ((), "the state needs every acknowledgement"),
    **dict.fromkeys(
        ("queue.buffering.max.messages", "queue.buffering.max.kbytes", "buffer.memory"),
        ((), "stream-nb bounds the queue itself"),
    ),
    "batch.size": ((), "batches are sized to fit their topic"),
    "transactional.id": ((), "transactions are not used"),
    "partitioner": (("murmur2_random",), "keys go where Java's client puts them"),
    **dict.fromkeys(
        ("retries", "message.send.max.retries", "delivery.timeout.ms", "message.timeout.ms"),
        ((), "writes are retried until the broker is back"),
    ),
    **dict.fromkeys(
        ("key.serializer", "value.serializer", "key.deserializer", "value.deserializer"),
        ((), "keys are bytes and values are JSON"),
    ),
    **dict.fromkeys(
        ("schema.registry.url", "basic.auth.credentials.source", "basic.auth.user.info"),
        ((), "Schema Registry is not used"),
    ),
}
_SYNONYMS = {
    "sasl.mechanisms": "sasl.mechanism",
    "compression.codec": "compression.type",
    "queue.buffering.max.ms": "linger.ms",
    "fetch.max.wait.ms": "fetch.wait.max.ms",
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
PASSWORD_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_NAME = re.compile(r"[a-z][a-z0-9_-]*(\.[a-z0-9_-]+)+|acks|retries|partitioner|debug")
_JAAS_VALUE = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+"""
_JAAS_OPTION = re.compile(rf"(\w+)\s*=\s*({_JAAS_VALUE})")
_JAAS = re.compile(
    rf"[\w.]*\b(?:Plain|Scram)LoginModule\s+\w+((?:\s+\w+\s*=\s*(?:{_JAAS_VALUE}))*)\s*;?"
)
_PEM = re.compile(r"(-----BEGIN [A-Z0-9 ]+-----)([^-]*)(-----END [A-Z0-9 ]+-----)")


class Secret(str):
    """A value that no repr shows: kafka-python logs its settings, and tracebacks may too."""

    def __repr__(self) -> str:
        return "'***'"


def read_properties(path: Path) -> dict[str, str]:
    settings = {_SYNONYMS.get(name, name): value for name, value in _load(path).items()}
    _drop_overruled(settings)
    _translate_jaas(settings)
    _translate_tls(settings)
    _check_security(settings)
    return {
        name: Secret(value) if re.search("password|secret|key.pem|config", name) else value
        for name, value in settings.items()
    }


def cannot_honour(name: str, cure: str) -> StreamNBError:
    return StreamNBError(f"Can't honour {name} in --kafka-config: {cure}")


def _load(path: Path) -> dict[str, str]:
    import javaproperties

    try:
        settings = javaproperties.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StreamNBError(f"Can't read --kafka-config {path}: {error.strerror}.") from None
    except ValueError:
        raise StreamNBError(
            f"--kafka-config {path} is not a properties file in UTF-8. Write a backslash as \\\\."
        ) from None
    place = "at its start"
    for name in settings:
        if not _NAME.fullmatch(name):
            raise StreamNBError(
                f"--kafka-config {path} has a line {place} that is not a Kafka setting. Write "
                "NAME=VALUE, and end a line with \\ if its value goes on in the next."
            )
        place = f"after {name}"
    return {name: value.strip() for name, value in settings.items()}


def _drop_overruled(settings: dict[str, str]) -> None:
    for name, (agreeing, reason) in _OVERRULED.items():
        if name in settings and settings.pop(name).lower() not in agreeing:
            log.warning("%s in --kafka-config is not used: %s.", name, reason)


def _translate_jaas(settings: dict[str, str]) -> None:
    if "sasl.jaas.config" not in settings:
        return
    module = _JAAS.fullmatch(settings.pop("sasl.jaas.config"))
    options = dict(_JAAS_OPTION.findall(module[1])) if module else {}
    if options.keys() != {"username", "password"}:
        raise cannot_honour(
            "sasl.jaas.config",
            "it must be one PlainLoginModule or ScramLoginModule, with a username and a password "
            "and no other option.",
        )
    for option, value in options.items():
        plain = re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "\"'" else value
        if settings.setdefault(f"sasl.{option}", plain) != plain:
            raise cannot_honour("sasl.jaas.config", f"it differs from sasl.{option}. Keep one.")


def _translate_tls(settings: dict[str, str]) -> None:
    stores = {
        "ssl.truststore": ["ssl.ca.location"],
        "ssl.keystore": ["ssl.certificate.location", "ssl.key.location"],
    }
    for store, names in stores.items():
        kind = settings.pop(f"{store}.type", "").upper()
        if location := settings.pop(f"{store}.location", ""):
            if kind != "PEM":
                raise cannot_honour(
                    f"{store}.location",
                    "JKS and PKCS12 stores can't be read. Export it as PEM, as docs/kafka.md "
                    f"shows, and set {store}.type=PEM.",
                )
            settings.update(dict.fromkeys(names, location))
    # Java takes PEM on one line, which is what a value continued with backslashes becomes.
    for name in settings.keys() & {"ssl.ca.pem", "ssl.certificate.pem", "ssl.key.pem"}:
        blocks = _PEM.findall(settings[name])
        settings[name] = "".join(f"{a}\n{''.join(body.split())}\n{z}\n" for a, body, z in blocks)
        if not blocks:
            raise cannot_honour(name, "it holds no PEM block.")
    for name in ("ssl.protocol", "ssl.enabled.protocols"):
        if {"TLS", "TLSv1.2"} & set(re.split(r"[,\s]+", settings.get(name, ""))):
            del settings[name]  # Both clients speak TLS 1.2 and newer.
    check = "ssl.endpoint.identification.algorithm"
    if check in settings:
        settings[check] = settings[check].lower() or "none"


def _check_security(settings: dict[str, str]) -> None:
    protocol = settings["security.protocol"] = settings.get(
        "security.protocol", "PLAINTEXT"
    ).upper()
    if protocol not in _PROTOCOLS:
        raise cannot_honour("security.protocol", f"it must be one of {', '.join(_PROTOCOLS)}.")
    for name, value in settings.items():
        layer = name.partition(".")[0].upper()
        if layer in ("SSL", "SASL") and layer not in protocol:
            raise cannot_honour(
                name, f"security.protocol is {protocol}, which has no {layer}. Change either."
            )
        is_file = layer == "SSL" and name.endswith(".location") and value != "probe"
        if is_file and not os.path.exists(value):  # noqa: PTH110 (Path's raises for a long name)
            raise cannot_honour(name, "there is no such file.")
    if "SASL" in protocol:
        if not settings.get("sasl.mechanism"):
            raise cannot_honour("security.protocol", "SASL needs sasl.mechanism, such as PLAIN.")
        mechanism = settings["sasl.mechanism"] = settings["sasl.mechanism"].upper()
        has_login = settings.get("sasl.username") and settings.get("sasl.password")
        if mechanism in PASSWORD_MECHANISMS and not has_login:
            raise cannot_honour(
                "sasl.mechanism", "it needs sasl.username and sasl.password, or sasl.jaas.config."
            )
