# From the top of the repository: docker build -f config/Dockerfile -t mercury .

FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt .
# PyPI's build of PyTorch brings gigabytes of CUDA libraries.
RUN python -m venv /opt/mercury \
 && /opt/mercury/bin/pip install --no-deps -c constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
# uv brings uvx, which starts MCP servers that are written in Python.
RUN /opt/mercury/bin/pip install -c constraints.txt '.[voice]' uv==0.13.15

FROM node:24-bookworm-slim AS node

FROM python:3.11-slim-bookworm
RUN apt-get update \
 && apt-get install -y --no-install-recommends git openssh-client tesseract-ocr tesseract-ocr-deu tesseract-ocr-fra \
    tesseract-ocr-ita tesseract-ocr-por tesseract-ocr-spa \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data --no-create-home mercury && install -d -o mercury -m 700 /data
# npx starts MCP servers that are written in JavaScript. It and uvx keep their downloads under /data.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
 && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
 && npx --version
COPY --from=build /opt/mercury /opt/mercury
ENV PATH=/opt/mercury/bin:$PATH \
    MERCURY_HOME=/data/home \
    HF_HOME=/data/models \
    HTTP_SURFACE_HOST=0.0.0.0 \
    HTTP_SURFACE_PORT=4100 \
    MERCURY_LOG_FORMAT=json
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 4100
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['HTTP_SURFACE_PORT'])); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["mercury"]
CMD ["serve"]
