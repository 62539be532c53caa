# From the project's root: docker build -f docker/Dockerfile -t stream-nb .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/stream-nb \
    && /opt/stream-nb/bin/pip install --no-cache-dir "/source[fast]"

FROM python:3.11-slim
COPY --from=build /opt/stream-nb /opt/stream-nb
# Numba keys its cache by processor. "generic" makes the build's cache hold on every host.
ENV PATH=/opt/stream-nb/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/stream-nb \
    NUMBA_CPU_NAME=generic
RUN useradd --uid 10001 --gid 0 --no-create-home stream-nb \
    && install -d -o stream-nb -g 0 -m 775 /data $NUMBA_CACHE_DIR
USER 10001
WORKDIR /data
# Numba reads no cache that it can't write to, so group 0 may: that serves any `--user UID` too.
RUN --mount=source=docker/compile_kernels.py,target=/tmp/compile_kernels.py \
    python /tmp/compile_kernels.py && chmod -R g=u $NUMBA_CACHE_DIR

EXPOSE 8000
# For a command with --listen on port 8000. Give any other --no-healthcheck.
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stream-nb"]
CMD ["--help"]
