# A server on one machine: `docker compose up --detach`. Settings go in a file `.env`; see docs/server.md.
name: newsarena

x-portal: &portal
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL_FILE: /secrets/database_url
    REDIS_URL: redis://redis:6379/0
    NEWSARENA_HEARTBEAT_FILE: /tmp/heartbeat
    # Shared, so that copies of the worker do not time their runs on the same cores at once.
    NEWSARENA_LOCKS: /data/locks
    WEB_CONCURRENCY: ${WEB_CONCURRENCY:-2}
  volumes:
    - data:/data
    - secrets:/secrets:ro

x-after-web: &after-web
  <<: *portal
  depends_on:
    web: { condition: service_healthy }
  healthcheck:
    test: ["CMD-SHELL", "find /tmp/heartbeat -mmin -1 | grep -q ."]
    start_period: 30s

services:
  # Makes the database's password on the first start, and ends.
  secrets:
    build: .
    command:
      - sh
      - -ec
      - |
        test -s /secrets/password || python -c 'import secrets; print(secrets.token_hex(24))' > /secrets/password
        printf 'postgres://newsarena:%s@postgres:5432/newsarena' "$$(cat /secrets/password)" > /secrets/database_url
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    depends_on:
      secrets: { condition: service_completed_successfully }
    environment:
      POSTGRES_USER: newsarena
      POSTGRES_PASSWORD_FILE: /secrets/password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "newsarena"]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

  web:
    <<: *portal
    command: ["newsarena", "up", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - ${NEWSARENA_PUBLISH:-127.0.0.1:8000}:8000
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 120s

  worker:
    <<: *after-web
    command: ["newsarena", "worker"]

  beat:
    <<: *after-web
    command: ["celery", "--app", "portal.celery", "beat"]

volumes:
  data:
  postgres:
  secrets:
