#!/bin/sh
# Builds an image, and writes it to an archive. Run it from the repository's root.
# usage: build.sh TAG CONTEXT ARCHIVE [DOCKERFILE]
set -eu
. "$(dirname "$0")/builder.sh"

image=$1 directory=$2 archive=$3
set -- --file "${4:-$directory/Dockerfile}"
# By name alone, so that a password in one is not shown in the list of processes.
for name in BASE PIP_INDEX_URL CONDA_CHANNEL http_proxy https_proxy no_proxy; do
    if [ -n "$(printenv "$name")" ]; then set -- "$@" --build-arg "$name"; fi
done
if [ -n "${SSL_CERT_FILE:-}" ]; then set -- "$@" --secret "id=ca,src=$SSL_CERT_FILE"; fi
build "$image" "$directory" "$@"
save "$image" "$archive"
echo "Built $image, and wrote it to $archive."
