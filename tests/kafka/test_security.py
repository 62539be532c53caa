"""Both clients against a broker with TLS, SASL and ACLs."""

import logging
import tempfile
import uuid
from contextlib import closing, suppress

import pytest
from cryptography.hazmat.primitives import serialization

from stream_nb.errors import StreamNBError
from stream_nb.kafka import DeniedError, Election, KafkaOptions, TopicAddress, connect
from stream_nb.state import open_state
from stream_nb.streams.base import ReadOptions
from stream_nb.streams.topics import GroupSource, TopicSink, TopicSource
from tests.broker.plugin import new_broker
from tests.broker.secured import PASSWORD, SCRAM_PASSWORD, allow, secured_options
from tests.broker.topic import Topic, eventually
from tests.state.helpers import entries, leading, wait_with
from tests.streams.topics.events import numbered, read_numbers

TRUST = "ssl.ca.location={folder}/ca.pem\n"
TLS = "security.protocol=SSL\n" + TRUST
SASL_TLS = "security.protocol=SASL_SSL\n" + TRUST
PLAIN = f"sasl.mechanisms=PLAIN\nsasl.username=admin\nsasl.password={PASSWORD}\n"
LIMITED = "security.protocol=SASL_PLAINTEXT\n" + PLAIN.replace("admin", "limited")
JAAS = "sasl.jaas.config=org.apache.kafka.common.security."
WORKING = {
    "tls": ("TLS", TLS),
    "mutual tls, encrypted key": (
        "MUTUAL",
        TLS + "ssl.certificate.location={folder}/client.pem\n"
        "ssl.key.location={folder}/locked.key\nssl.key.password=s3cr3t-key",
    ),
    "mutual tls, java's pem stores": (
        "MUTUAL",
        "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location={folder}/ca.pem\n"
        "ssl.keystore.type=PEM\nssl.keystore.location={folder}/both.pem",
    ),
    "mutual tls, java's inline pem": (
        "MUTUAL",
        "security.protocol=SSL\nssl.truststore.certificates={ca}\n"
        "ssl.keystore.certificate.chain={certificate}\nssl.keystore.key={key}",
    ),
    "plain, jaas": (
        "SASL",
        f"security.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\n{JAAS}plain.PlainLoginModule "
        f"required username='admin' password='{PASSWORD}';",
    ),
    "scram-256 over tls": (
        "SASLTLS",
        f"{SASL_TLS}sasl.mechanism=SCRAM-SHA-256\nsasl.username=admin\n"
        f"sasl.password={SCRAM_PASSWORD}",
    ),
    "scram-512 over tls, jaas": (
        "SASLTLS",
        f"{SASL_TLS}sasl.mechanism=SCRAM-SHA-512\n{JAAS}scram.ScramLoginModule required \\\n"
        f'  username="admin" \\\n  password="{SCRAM_PASSWORD}";',
    ),
}
FAILING = {
    "wrong password": (
        "SASLTLS",
        SASL_TLS + PLAIN.replace("PLAIN", "SCRAM-SHA-512"),
        "Authentication failed: check the user name, the password",
    ),
    "untrusted broker": ("TLS", TLS.replace("ca.pem", "other-ca.pem"), "is not trusted"),
    "no trust given": ("TLS", "security.protocol=SSL", "is not trusted"),
    "no client certificate": ("MUTUAL", TLS, "wants a client certificate"),
    "wrong key password": (
        "MUTUAL",
        WORKING["mutual tls, encrypted key"][1] + "-wrong",
        r"Can't honour.*ssl\.key\.",
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tls")


@pytest.fixture(scope="module")
def secured(folder):
    options = secured_options(folder)
    key = (folder / "client.key").read_bytes()
    (folder / "both.pem").write_bytes(key + (folder / "client.pem").read_bytes())
    locked = serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"s3cr3t-key"),
    )
    (folder / "locked.key").write_bytes(locked)
    with new_broker(**options) as broker:
        yield broker


@pytest.fixture
def topic(secured):
    return Topic(secured.address, f"test-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def reach(secured, folder, tmp_path, client, topic, caplog):
    """Gives the topic's address on a listener, with options. Checks that no secret was logged."""

    def make(listener, properties, host="127.0.0.1"):
        files = {"ca": "ca.pem", "certificate": "client.pem", "key": "client.key"}
        inline = {
            name: (folder / file).read_text().replace("\n", " \\\n") for name, file in files.items()
        }
        (tmp_path / "client.properties").write_text(properties.format(folder=folder, **inline))
        servers = secured.addresses[listener].replace("127.0.0.1", host)
        return TopicAddress(servers, topic.name), KafkaOptions(
            client, tmp_path / "client.properties"
        )

    with caplog.at_level(logging.DEBUG):
        yield make
    assert not [record for record in caplog.get_records("call") if "s3cr3t" in record.getMessage()]


@pytest.mark.parametrize("case", WORKING)
def test_records_go_there_and_back(reach, case):
    address, kafka = reach(*WORKING[case])
    with closing(TopicSink(address, kafka, partitions=1)) as sink:
        sink.write(numbered(3))
        sink.flush()
    with closing(TopicSource(address, kafka, ReadOptions(), until_end=True)) as source:
        source.seek(None)
        assert read_numbers(source) == [0, 1, 2]
    assert "s3cr3t" not in repr((kafka, vars(kafka)))


@pytest.mark.parametrize("case", FAILING)
def test_a_fault_is_named_without_its_secret(reach, case):
    listener, properties, message = FAILING[case]
    with pytest.raises(StreamNBError, match=message) as error:
        connect(*reach(listener, properties))
    assert "s3cr3t" not in str(error.value)


def test_host_names_are_verified_unless_that_is_turned_off(reach):
    with pytest.raises(DeniedError, match="not made out to this host name"):
        connect(*reach("TLS", TLS, "localhost"))
    connect(*reach("TLS", TLS + "ssl.endpoint.identification.algorithm=", "localhost")).close()


def test_the_clients_own_debug_log_shows_no_secret(reach, caplog):
    with caplog.at_level(logging.DEBUG, "kafka"), caplog.at_level(logging.DEBUG, "confluent_kafka"):
        connect(*reach("SASLTLS", SASL_TLS + PLAIN)).close()


def test_a_learner_needs_only_to_read_and_write(reach, secured, topic, caplog):
    topic.create()
    allow(secured, "TOPIC", topic.name, "READ", "WRITE")
    address, kafka = reach("SASL", LIMITED)
    with closing(TopicSink(address, kafka, partitions=1)) as sink:
        sink.write(numbered(3))
        sink.flush()
    with closing(TopicSource(address, kafka, ReadOptions(), group="forbidden")) as source:
        source.seek(None)
        assert read_numbers(source, 3) == [0, 1, 2]
        source.committed(source.position())
        eventually(lambda: not source.read(1, 0.05) and "Lag monitors will not see" in caplog.text)


def test_offsets_are_mirrored_once_the_right_is_granted(reach, secured, topic):
    topic.create()
    allow(secured, "TOPIC", topic.name, "READ")
    with closing(connect(*reach("SASL", LIMITED))) as cluster:

        def mirrored():
            with suppress(DeniedError):
                cluster.set_group_offsets(topic.name, topic.name, {0: 0}, "")
                return True

        assert not mirrored()
        allow(secured, "GROUP", topic.name, "READ")
        eventually(mirrored, 20)


def test_a_topic_state_needs_only_the_documented_rights(reach, secured, topic):
    address, kafka = reach("SASL", LIMITED)
    for name in (topic.name, f"{topic.name}-waiting"):
        allow(secured, "TOPIC", name, "READ", "WRITE", "DELETE", "DESCRIBE_CONFIGS", "CREATE")
    allow(secured, "GROUP", f"stream-nb-{topic.name}.election", "READ")
    with closing(open_state(str(address), kafka, create=True)) as state:
        wait_with(leading(state), b"waiting")
        state.snapshot(b"whole")
        state.rewind()
        assert entries(state) == [(True, b"whole")]
    assert topic.records()[0].offset > 0


def test_tls_from_files_needs_no_temporary_folder(reach, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    connect(*reach(*WORKING["mutual tls, encrypted key"])).close()


def test_each_missing_right_is_named(reach, secured, topic):
    topic.create().produce(numbered(1))
    address, kafka = reach("SASL", LIMITED)
    with pytest.raises(DeniedError, match=f"Not authorized to describe topic '{topic.name}'"):
        TopicSource(address, kafka, ReadOptions())
    allow(secured, "TOPIC", topic.name, "DESCRIBE")
    with (
        closing(TopicSink(address, kafka, partitions=1)) as sink,
        pytest.raises(DeniedError, match="Not authorized to write to topic"),
    ):
        (sink.write(numbered(1)), sink.flush())
    with closing(TopicSource(address, kafka, ReadOptions())) as source:
        source.seek(None)
        with pytest.raises(DeniedError, match="Not authorized to read topic"):
            read_numbers(source, 1)
    with (
        closing(GroupSource(address, kafka, ReadOptions(), group="taggers")) as tagger,
        pytest.raises(DeniedError, match="as group 'taggers'"),
    ):
        tagger.seek(None)
    with closing(connect(address, kafka)) as cluster:
        with pytest.raises(DeniedError, match="describe the settings of topic"):
            cluster.settings(topic.name)
        with pytest.raises(DeniedError, match="Not authorized to create topic"):
            cluster.create("new", 1, {})
        with (
            closing(Election(cluster, topic.name, "learners")) as election,
            pytest.raises(DeniedError, match="as group 'learners'"),
        ):
            eventually(lambda: election.leading)
