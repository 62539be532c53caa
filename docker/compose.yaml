# Apache Kafka, a learner with a warm standby, a tagger, and generated mail to keep them busy.
#
#   echo "STREAM_NB_TOKEN=$(openssl rand -hex 16)" > docker/.env
#   docker compose -f docker/compose.yaml up --build
name: stream-nb

x-stream-nb: &stream-nb
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-run: &run
  <<: *stream-nb
  command:
    - run
    - kafka://kafka:19092/mail
    - --state=kafka://kafka:19092/mail-state
    - --label-wait=10m
    - --listen=0.0.0.0:8000
  environment:
    STREAM_NB_TOKEN: ${STREAM_NB_TOKEN:?set it to a long random secret, here or in docker/.env}

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The generated mail never ends. The state's topics set their own retention.
      KAFKA_LOG_RETENTION_HOURS: 24
    healthcheck:
      # Healthy once the input topic exists, since the learner never creates its source.
      test:
        - CMD
        - /opt/kafka/bin/kafka-topics.sh
        - --bootstrap-server=kafka:19092
        - --create
        - --if-not-exists
        - --topic=mail
        - --partitions=3
      interval: 30s
      timeout: 30s
      start_period: 60s

  learner:
    <<: *run
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      # /readyz, in place of the image's /healthz: the others wait until there is a state to follow.
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)

  # The same command: whichever of the two is not learning stands by.
  standby:
    <<: *run
    ports: ["127.0.0.1:8001:8000"]
    depends_on:
      learner: {condition: service_healthy}

  # For more of them: --scale tagger=3
  tagger:
    <<: *stream-nb
    command:
      - predict
      - kafka://kafka:19092/mail-state
      - kafka://kafka:19092/mail
      - --output=kafka://kafka:19092/tags
      - --listen=8000
    depends_on:
      learner: {condition: service_healthy}

  producer:
    <<: *stream-nb
    command: [demo, "--send=kafka://kafka:19092/mail", --rate=200, --stay]
    healthcheck: {disable: true}
    depends_on:
      learner: {condition: service_healthy}

volumes:
  kafka:
