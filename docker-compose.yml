# Redis with persistence, workers and the dashboard: docker compose up --detach --scale worker=3
# Put REDIS_PASSWORD (letters and digits) and your model's settings in .env first.
# `docker compose logs dashboard` has the dashboard's link.
services:
  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 5s
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    restart: unless-stopped

  worker:
    build: .
    command: [worker]
    init: true
    env_file: .env
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      TASKMILL_REDIS_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
      TASKMILL_STORAGE: ${TASKMILL_STORAGE:-/storage}
    volumes:
      - storage:/storage
      - downloads:/cache
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped

  dashboard:
    build: .
    command: [dashboard, --host, 0.0.0.0, --port, "8420"]
    init: true
    env_file: .env
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      TASKMILL_REDIS_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
      TASKMILL_STORAGE: ${TASKMILL_STORAGE:-/storage}
    volumes:
      - storage:/storage
    ports:
      - 127.0.0.1:8420:8420
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped

volumes:
  redis:
  storage:
  downloads:
