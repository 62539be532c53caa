import pytest

from stream_nb.errors import StreamNBError
from stream_nb.kafka import KafkaOptions, TopicAddress, connect
from stream_nb.kafka.properties import read_properties

SASL = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
JAAS = SASL + "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "


@pytest.fixture
def file_of(tmp_path):
    def write(text):
        (tmp_path / "client.properties").write_text(text)
        return tmp_path / "client.properties"

    return write


def test_a_jaas_password_may_hold_anything(file_of):
    settings = read_properties(file_of(JAAS + r'password="a\\"b; username=c" username=ada;'))
    assert (settings["sasl.username"], settings["sasl.password"]) == ("ada", 'a"b; username=c')


def test_a_setting_that_stream_nb_decides_is_named_unless_it_agrees(file_of, caplog):
    settings = read_properties(file_of("acks=all\nenable.auto.commit=true\nlinger.ms : 5 "))
    assert settings == {"linger.ms": "5", "security.protocol": "PLAINTEXT"}
    (warning,) = caplog.messages
    assert warning.startswith("enable.auto.commit in --kafka-config is not used")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sasl.password=s3cr3t", "sasl.password.*PLAINTEXT, which has no SASL"),
        ("security.protocol=TLS", "must be one of PLAINTEXT, SSL"),
        ("security.protocol=SASL_SSL", "needs sasl.mechanism"),
        (SASL + "sasl.password=s3cr3t", "needs sasl.username"),
        (JAAS + 'username="a" password="s3cr3t" tokenauth="true";', "sasl.jaas.config"),
        (JAAS + '\nusername="a"\npassword="s3cr3t";', "a line after sasl.jaas.config"),
        (
            SASL + "ssl.truststore.location=a.jks\nssl.truststore.password=s3cr3t",
            "Export it as PEM",
        ),
        (SASL + "ssl.ca.location=missing.pem", "ssl.ca.location.*no such file"),
        (SASL + "ssl.keystore.key=s3cr3t", "holds no PEM block"),
        ("s3cr3t", "a line at its start that is not a Kafka setting"),
        ("sasl.password=s3cr3t\\u", "not a properties file"),
    ],
)
def test_what_cannot_be_honoured_is_named_without_its_value(file_of, text, message):
    with pytest.raises(StreamNBError, match=message) as error:
        read_properties(file_of(text))
    assert "s3cr3t" not in str(error.value)


def test_a_batch_size_cannot_outgrow_the_topic(file_of, caplog):
    assert "batch.size" not in read_properties(file_of("batch.size=4000000"))
    assert "batch.size in --kafka-config is not used" in caplog.text


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(StreamNBError, match=r"Can't read --kafka-config .*nowhere: No such file"):
        read_properties(tmp_path / "nowhere")


@pytest.mark.parametrize("line", ["made.up.setting=1", "linger.ms=soon"])
def test_each_client_names_what_it_does_not_take(broker, client, file_of, line):
    with pytest.raises(StreamNBError, match=f"Can't honour.*({line.partition('=')[0]}|buffering)"):
        connect(TopicAddress(broker.address, "t"), KafkaOptions(client, file_of(line)))


def test_a_hosted_clusters_usual_tuning_works_with_both_clients(broker, client, file_of, new_topic):
    topic = new_topic()
    usual = "session.timeout.ms=45000\nclient.dns.lookup=use_all_dns_ips\nclient.id=me\n"
    options = KafkaOptions(
        client, file_of(usual + "compression.type=zstd\nrequest.timeout.ms=20000")
    )
    cluster = connect(TopicAddress.parse(topic.url), options)
    writer, member = cluster.writer(topic.name), cluster.member(topic.name, topic.name)
    assert writer.append([b"1"], 30) == [0]
    for opened in (writer, member, cluster):
        opened.close()
