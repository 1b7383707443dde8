# Two web servers and two workers behind Caddy, with your own bucket. See docs/deployment.md.
name: tagsite

x-tagsite: &tagsite
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    TAGSITE_URL: ${TAGSITE_URL:?}
    TAGSITE_STORAGE_URL: ${TAGSITE_STORAGE_URL:?}
    TAGSITE_PROXIES: 1
    DATABASE_URL: postgres://tagsite:${POSTGRES_PASSWORD:?}@database/tagsite
    CELERY_BROKER_URL: redis://redis/0
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      TAGSITE_URL: ${TAGSITE_URL:?}
    # Caddy refuses an address with a path, even a trailing slash.
    command:
      - sh
      - -c
      - exec caddy reverse-proxy --from "$$(echo "$$TAGSITE_URL" | sed 's|/*$$||')" --to web:8000
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]

  web:
    <<: *tagsite
    deploy: { replicas: 2 }

  worker:
    <<: *tagsite
    command: celery --app=tagsite.celery --quiet worker --concurrency=2
    deploy: { replicas: 2 }

  beat:
    <<: *tagsite
    command: celery --app=tagsite.celery --quiet beat --scheduler=celery.beat:Scheduler

  migrate:
    <<: *tagsite
    command: tagsite migrate
    restart: "no"
    depends_on:
      database: { condition: service_healthy }

  database:
    image: postgres:17
    restart: unless-stopped
    # As the private PostgreSQL of `make run` is set.
    command: postgres -c jit=off -c shared_buffers=512MB -c max_wal_size=4GB
    shm_size: 512m
    environment:
      POSTGRES_USER: tagsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: pg_isready --host=127.0.0.1 --username=tagsite
      interval: 2s
      retries: 30
    volumes: [database:/var/lib/postgresql/data]

  redis:
    image: redis:8
    restart: unless-stopped

volumes:
  certificates:
  database:
