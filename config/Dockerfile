# From the top of the repository: docker build -f config/Dockerfile -t mercury .

FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt .
# PyPI's build of PyTorch brings gigabytes of CUDA libraries.
RUN python -m venv /opt/mercury \
 && /opt/mercury/bin/pip install --no-deps -c constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN /opt/mercury/bin/pip install -c constraints.txt '.[voice]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --home-dir /data --no-create-home mercury && install -d -o mercury -m 700 /data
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
