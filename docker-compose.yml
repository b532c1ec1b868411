# The service for a team. docs/how-to/run-for-a-team.md says how to fill in .env and add hosts.
name: fleet-handoffs

x-fleet: &fleet
  build: .
  restart: unless-stopped
  init: true

x-environment: &environment
  DATABASE_URL: postgres://fleet:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/fleet
  REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis/0
  FLEET_SECRET_KEY: ${FLEET_SECRET_KEY:?Set FLEET_SECRET_KEY in .env}
  FLEET_PUBLIC_URL: ${FLEET_PUBLIC_URL:-http://127.0.0.1:8765}
  FLEET_URL: http://web:8765
  FLEET_HOST: compose
  # An empty one has its default.
  FLEET_ALERT_URLS: ${FLEET_ALERT_URLS:-}
  FLEET_STALLED_SECONDS: ${FLEET_STALLED_SECONDS:-}
  FLEET_RETRY_SECONDS: ${FLEET_RETRY_SECONDS:-}
  FLEET_REVIVALS_AN_HOUR: ${FLEET_REVIVALS_AN_HOUR:-}
  FLEET_AUTOPILOT_AT_ONCE: ${FLEET_AUTOPILOT_AT_ONCE:-}
  FLEET_EVIDENCE_SECONDS: ${FLEET_EVIDENCE_SECONDS:-}
  FLEET_HANDOFF_STEP_SECONDS: ${FLEET_HANDOFF_STEP_SECONDS:-}
  FLEET_HOOK_MILLISECONDS: ${FLEET_HOOK_MILLISECONDS:-}
  FLEET_LEAD_PROMPTS_PER_HOUR: ${FLEET_LEAD_PROMPTS_PER_HOUR:-}
  FLEET_REQUESTS_PER_MINUTE: ${FLEET_REQUESTS_PER_MINUTE:-}
  FLEET_RETENTION_DAYS: ${FLEET_RETENTION_DAYS:-}
  FLEET_SEND_BYTES: ${FLEET_SEND_BYTES:-}
  FLEET_SEND_EXPIRY_SECONDS: ${FLEET_SEND_EXPIRY_SECONDS:-}
  FLEET_SNAPSHOT_AGE_SECONDS: ${FLEET_SNAPSHOT_AGE_SECONDS:-}
  FLEET_SNAPSHOT_BYTES: ${FLEET_SNAPSHOT_BYTES:-}
  FLEET_WEBHOOK_SECRET: ${FLEET_WEBHOOK_SECRET:-}
  FLEET_WEBHOOK_URL: ${FLEET_WEBHOOK_URL:-}
  FLEET_WEB_PROCESSES: ${FLEET_WEB_PROCESSES:-}
  FLEET_WORKER_LOST_SECONDS: ${FLEET_WORKER_LOST_SECONDS:-}

services:
  web:
    <<: *fleet
    command: ["sh", "-c", "fleet setup && exec fleet serve --bind 0.0.0.0:8765"]
    environment: *environment
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["web:/state"]
    healthcheck:
      test: ["CMD", "curl", "-fsS", "http://127.0.0.1:8765/healthz"]
      interval: 5s
      start_period: 60s
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *fleet
    command: ["fleet", "worker"]
    environment: *environment
    volumes: ["worker:/state"]
    healthcheck:
      test: ["CMD", "fleet", "worker", "--check"]
      interval: 30s
      start_period: 30s
    depends_on:
      web: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fleet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    command: ["postgres", "-c", "max_connections=300"]
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "fleet"]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # Its messages only say "look at this pane", so it keeps nothing on disk.
    command: ["sh", "-c", 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  web:
  worker:
  postgres:
