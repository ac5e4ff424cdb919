# The reservoir simulator, with PETSc and MPICH from conda-forge. See docs/images.md.
# Its context is the repository's root.

ARG BASE=debian:bookworm-slim

FROM ${BASE} AS petsc
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-pip \
    && rm -rf /var/lib/apt/lists/*
ARG PIP_INDEX_URL
ARG CONDA_CHANNEL=conda-forge
COPY images/fetch_conda.py /
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca SSL_CERT_FILE=/run/secrets/ca; fi \
    && python3 -m pip install --quiet --no-cache-dir --target /tmp/tools 'py-rattler>=0.15' \
    && PYTHONPATH=/tmp/tools python3 /fetch_conda.py "$CONDA_CHANNEL" /opt/petsc /tmp/cache \
        'petsc 3.25.* real*' petsc4py \
    && rm -rf /tmp/tools /tmp/cache

FROM ${BASE}
COPY --from=petsc /opt/petsc /opt/petsc
COPY images/reservoir/reservoir /opt/reservoir/reservoir
RUN /opt/petsc/bin/python -m compileall -q --invalidation-mode unchecked-hash /opt/reservoir \
    && chmod -R a+rX /opt/reservoir \
    && printf '%s\n' '#!/opt/petsc/bin/python -I' 'import sys' 'sys.path.insert(0, "/opt/reservoir")' \
        'import reservoir.__main__' >/usr/local/bin/reservoir \
    && chmod 755 /usr/local/bin/reservoir
# The analysis too, so that every step of a history match can run on the same workers.
COPY images/assimilate /opt/assimilate
COPY operator/stretto/parameters /opt/assimilate/stretto/parameters
RUN sh /opt/assimilate/install.sh /opt/petsc/bin/python /usr/local/bin
LABEL org.opencontainers.image.title="Stretto's reservoir simulator" \
      org.opencontainers.image.licenses="Apache-2.0"
# Ranks share a pod, so they talk through memory. UCX's hooks serve RDMA alone, and take 0.4 s.
ENV PATH=/usr/local/bin:/opt/petsc/bin:/usr/bin:/bin \
    MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm UCX_MEM_EVENTS=no
USER 65532:65532
WORKDIR /tmp
CMD ["reservoir", "--help"]
