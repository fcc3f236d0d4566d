# See docs/deploy.md.
x-geoloc: &geoloc
  build: .
  restart: unless-stopped
  volumes: [data:/data]
  environment:
    DATABASE_URL: postgis://geoloc:${POSTGRES_PASSWORD:?set it to letters and digits}@postgis/geoloc
    CELERY_BROKER_URL: redis://redis
    GEOLOC_URL: ${GEOLOC_URL:-http://127.0.0.1:8000}
    # These pass through from the shell if they are set. With a bucket, /data need not be shared.
    GEOLOC_SECRET_KEY:
    GEOLOC_S3_BUCKET:
    AWS_ENDPOINT_URL:
    AWS_DEFAULT_REGION:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    GEOLOC_WORLD_MODEL: ${GEOLOC_WORLD_MODEL:-}
    GEOLOC_DETECTOR: ${GEOLOC_DETECTOR:-default}
    GEOLOC_DETECTOR_CONFIG: ${GEOLOC_DETECTOR_CONFIG:-}
    GEOLOC_DETECTOR_CLASSES: ${GEOLOC_DETECTOR_CLASSES:-}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  migrate:
    <<: *geoloc
    command: geoloc manage migrate
    restart: "no"
    depends_on:
      postgis: { condition: service_healthy }
  web:
    <<: *geoloc
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"
      start_period: 1m
  worker:
    <<: *geoloc
    command: celery -A geoloc_site worker --queues=celery
  maps-worker:
    <<: *geoloc
    command: celery -A geoloc_site worker --queues=maps --max-tasks-per-child=1
  detection-worker:
    <<: *geoloc
    command: celery -A geoloc_site worker --queues=detection --concurrency=1
  gpu-worker:
    <<: *geoloc
    command: celery -A geoloc_site worker --queues=detection --concurrency=1
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
  postgis:
    image: postgis/postgis:15-3.5
    command: postgres -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3
    restart: unless-stopped
    volumes: [postgis:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: geoloc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: pg_isready --host=127.0.0.1 --username=geoloc
      interval: 2s
      retries: 60
  redis:
    image: redis:7
    command: [redis-server, --save, ""] # the database knows every job
    restart: unless-stopped

volumes:
  data:
  postgis:
