# Runs both tiers of tests. On a tag it then publishes what was tested. See docs/images.md.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # The tests of MPI over several workers run in namespaces of their own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: make test-long

  docs:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Each walk through the manual has a network of its own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-docs

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      BUILDER: docker
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install what the tests need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends busybox-static dnsmasq-base musl-tools
          make install
      - run: kind create cluster --name stretto --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 5m
      - run: make e2e KUBECONFIG="$RUNNER_TEMP/kubeconfig"
      - run: sudo make test-images
      - name: Show the cluster's state
        if: failure()
        run: kubectl --kubeconfig "$RUNNER_TEMP/kubeconfig" get pods,events --all-namespaces
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: images
          path: |
            build/images/stretto.tar
            build/images/reservoir.tar
          if-no-files-found: error
          retention-days: 7

  package:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Check that the tag is the version
        run: |
          project=$(sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
          for version in "$project" $(yq '.version, .appVersion' charts/stretto/Chart.yaml); do
            if [ "v$version" != "$GITHUB_REF_NAME" ]; then
              echo "::error::The tag is $GITHUB_REF_NAME, but pyproject.toml or Chart.yaml says $version."
              exit 1
            fi
          done
      - name: Package the wheel, and a chart that names the published image
        run: |
          : "${REGISTRY:?Set the repository variable REGISTRY to HOST/PATH.}"
          pipx run build
          yq --inplace '.image.repository = strenv(REGISTRY) + "/stretto"' charts/stretto/values.yaml
          helm package charts/stretto --destination dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error
          retention-days: 7

  # The only job that may write. It runs none of the project's code or dependencies.
  publish:
    if: github.ref_type == 'tag'
    needs: [test, docs, e2e, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/download-artifact@v5
      - name: Log in
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          # Only on request, so that a forgotten secret never sends GitHub's token to another host.
          PASSWORD: ${{ vars.REGISTRY_IS_GITHUB == 'true' && github.token || secrets.REGISTRY_PASSWORD }}
        run: |
          : "${PASSWORD:?Set the secret REGISTRY_PASSWORD, or the variable REGISTRY_IS_GITHUB to true.}"
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
      - name: Publish the images, and then the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          docker load --input images/stretto.tar
          docker load --input images/reservoir.tar
          for image in stretto stretto-reservoir; do
            docker tag "$image:$version" "$REGISTRY/$image:$version"
            docker push "$REGISTRY/$image:$version"
          done
          helm push "dist/stretto-$version.tgz" "oci://$REGISTRY/charts"
      - name: Publish the wheel in a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
