# `make .env` writes the secrets. There are no defaults, so nothing starts without them.
name: hitherto

x-hitherto: &hitherto
  image: hitherto
  pull_policy: never  # `migrate` builds it, once for all
  env_file: [{path: .env, required: false}]
  extra_hosts: ["host.docker.internal:host-gateway"]  # where a model server on this machine is
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  volumes: ["models:/home/hitherto/.cache", "ledger:/home/hitherto/ledger"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck: &worker-health
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9090/healthz')"]
    interval: 10s
    start_period: 30s

x-environment: &environment
  HITHERTO_DATABASE_URL: postgresql://hitherto:${SERVICE_PASSWORD:?run make .env}@postgres:5432/hitherto
  HITHERTO_BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
  HITHERTO_HASH_KEY: ${HITHERTO_HASH_KEY:?run make .env}
  HITHERTO_OPERATOR_KEY: ${HITHERTO_OPERATOR_KEY:?run make .env}
  HITHERTO_PREVIOUS_OPERATOR_KEY: ${HITHERTO_PREVIOUS_OPERATOR_KEY:-}  # only while that key is being rotated
  HITHERTO_ENDPOINTS: ${HITHERTO_ENDPOINTS:-}
  HITHERTO_LEDGER_FILE: ledger/ledger.jsonl
  # All else in .env is passed on.
  POSTGRES_PASSWORD: ""
  OWNER_PASSWORD: ""

x-owner-environment: &owner-environment
  <<: *environment
  HITHERTO_MAINTENANCE_URL: postgresql://hitherto_owner:${OWNER_PASSWORD:?run make .env}@postgres:5432/hitherto

services:
  postgres:
    image: pgvector/pgvector:0.8.7-pg18
    restart: unless-stopped
    shm_size: 1gb
    # Old log segments are deleted rather than reused, and errors print no values, so that erasure can be whole.
    command:
      - postgres
      - --wal_recycle=off
      - --wal_compression=lz4
      - --log_error_verbosity=terse
      - --log_min_error_statement=panic
      - --shared_buffers=512MB
      - --max_wal_size=2GB
      - --work_mem=32MB
      - --maintenance_work_mem=512MB
      - --autovacuum_naptime=10s
      - --max_connections=200
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?run make .env}
      SERVICE_PASSWORD: ${SERVICE_PASSWORD:?run make .env}
    volumes:
      - postgres:/var/lib/postgresql
      - ./deploy/init-database.sql:/docker-entrypoint-initdb.d/hitherto.sql:ro
    healthcheck:
      # Over TCP, which the image opens only once its first-run scripts are done.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432]
      interval: 5s
      retries: 24

  redis:
    image: redis:8.4.2
    restart: unless-stopped
    # Nothing in it needs to survive.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

  migrate:
    <<: *hitherto
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [hitherto, migrate]
    environment: *owner-environment
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  api:
    <<: *hitherto
    command: [hitherto, serve, --host, 0.0.0.0, --port, "8080"]
    environment: *environment
    # To scale it, give a range: API_PORTS=8080-8083 docker compose up --scale api=4
    ports: ["127.0.0.1:${API_PORTS:-8080}:8080"]
    healthcheck:
      <<: *worker-health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/readyz')"]

  worker:
    <<: *hitherto
    command: [hitherto, worker, --monitor, "0.0.0.0:9090"]
    environment: *environment

  scheduler:
    <<: *hitherto
    command: [hitherto, scheduler, --monitor, "0.0.0.0:9090"]
    environment: *owner-environment

volumes:
  postgres:
  models:
  ledger:  # of erasures; never restore an older one
