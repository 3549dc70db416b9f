# The workbench for a team. docs/administration.md explains it.
name: mapping-workbench

x-workbench: &workbench
  build: .
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://workbench@postgres/workbench
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in a file named .env}
    REDIS_URL: redis://redis/0
    WORKBENCH_URL: ${WORKBENCH_URL:-}
    WORKBENCH_API_RATE: ${WORKBENCH_API_RATE:-6000}
    WORKBENCH_API_HEAVY_RATE: ${WORKBENCH_API_HEAVY_RATE:-60}
    WORKBENCH_TIME_ZONE: ${WORKBENCH_TIME_ZONE:-UTC}
  volumes:
    - data:/data

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  web:
    <<: *workbench
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000 # for a TLS proxy on this host
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health/')"]

  worker:
    <<: *workbench
    command: [worker, --queue, predict]
    depends_on: &after-migration
      web: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, mapping-workbench, worker, --queue, predict, --check]

  trainer:
    <<: *workbench
    command: [worker, --queue, train]
    depends_on: *after-migration
    healthcheck:
      <<: *checks
      test: [CMD, mapping-workbench, worker, --queue, train, --check]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: workbench
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, workbench]

  redis:
    image: redis:7
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, ping]

volumes:
  data:
  postgres:
  redis:
