# PostgreSQL behind pacsql, reachable from this machine only:
#
#   POSTGRES_PASSWORD=choose-one docker compose up --build
#   psql -h 127.0.0.1 -p 6432 -U postgres app

services:
  # Publishes no port, so that nobody can log in past the proxy.
  postgres:
    image: postgres:18
    shm_size: 1gb
    environment:
      POSTGRES_DB: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  # Runs to completion and hands over the service URL, so the proxy never holds the superuser's password.
  init:
    build: .
    entrypoint: [sh, -c, 'pacsql init --rotate-password > /var/lib/pacsql/service-url']
    environment:
      PACSQL_UPSTREAM: postgres://postgres@postgres/app
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - service:/var/lib/pacsql
    depends_on:
      postgres:
        condition: service_healthy

  pacsql:
    build: .
    entrypoint: [sh, -c, 'PACSQL_UPSTREAM="$$(cat /var/lib/pacsql/service-url)" exec pacsql serve']
    environment:
      PACSQL_HOST: 0.0.0.0
      PACSQL_HTTP_HOST: 0.0.0.0
      PACSQL_HTTP_PORT: '8432'
      # Safe only while the ports below stay on loopback. Otherwise set PACSQL_TLS_CERT and PACSQL_TLS_KEY.
      PACSQL_ALLOW_PLAINTEXT: 'on'
    ports:
      - 127.0.0.1:6432:6432
      - 127.0.0.1:8432:8432
    volumes:
      - service:/var/lib/pacsql:ro
    depends_on:
      init:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8432/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 10s
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
  service:
