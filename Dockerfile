FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[ocr]"

RUN useradd --create-home taskmill && install --directory --owner taskmill /data /cache /storage
USER taskmill
WORKDIR /home/taskmill
ENV TASKMILL_HOME=/data TASKMILL_CACHE_DIR=/cache

ENTRYPOINT ["taskmill"]
CMD ["worker"]
