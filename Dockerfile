FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends gdal-bin postgresql-client \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir /src && rm -r /src \
    && pip install --no-cache-dir --no-deps mmcv-lite==2.1.0 \
    && useradd --create-home geoloc && install -d -o geoloc -m 700 /data
USER geoloc
WORKDIR /home/geoloc
ENV GEOLOC_HOME=/data HF_HOME=/data/models NUMBA_CACHE_DIR=/data/compiled
ENV CELERY_SKIP_CHECKS=1 PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["gunicorn", "geoloc_site.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=8", "--timeout=300", "--preload", "--no-control-socket"]
