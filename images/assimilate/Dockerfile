# The ensemble Kalman analysis, with numpy and MPICH from conda-forge. See docs/images.md.
# Its context is the repository's root.

ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-pip \
    && rm -rf /var/lib/apt/lists/*
ARG PIP_INDEX_URL
ARG CONDA_CHANNEL=conda-forge
COPY images/fetch_conda.py /
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca SSL_CERT_FILE=/run/secrets/ca; fi \
    && python3 -m pip install --quiet --no-cache-dir --target /tmp/tools 'py-rattler>=0.15' \
    && PYTHONPATH=/tmp/tools python3 /fetch_conda.py "$CONDA_CHANNEL" /opt/python /tmp/cache \
    && rm -rf /tmp/tools /tmp/cache

FROM ${BASE}
COPY --from=python /opt/python /opt/python
COPY images/assimilate /opt/assimilate
COPY operator/stretto/parameters /opt/assimilate/stretto/parameters
RUN sh /opt/assimilate/install.sh /opt/python/bin/python /usr/local/bin
LABEL org.opencontainers.image.title="Stretto's ensemble Kalman analysis" \
      org.opencontainers.image.licenses="Apache-2.0"
# Ranks share a pod, so they talk through memory. UCX's hooks serve RDMA alone, and take 0.4 s.
ENV PATH=/usr/local/bin:/opt/python/bin:/usr/bin:/bin \
    MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm UCX_MEM_EVENTS=no
USER 65532:65532
WORKDIR /tmp
CMD ["assimilate", "--help"]
