# Publishes both images and the chart when a version's tag is pushed. docs/contributing.md lists
# the repository's variables and secret.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # An image is published only if its architecture has passed the tests.
  arm64:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 90
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@v2

      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable

      - name: Test and build
        run: make test images OPTIMIZE=1

      - uses: actions/upload-artifact@v4
        with:
          name: arm64
          path: dist/*.tar

  publish:
    needs: arm64
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      # For a registry that takes the job's own token.
      packages: write
    timeout-minutes: 90
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Check the registry and the tag
        run: |
          : "${REGISTRY:?set this repository variable, as in registry.example.com/team}"
          for field in version appVersion; do
            grep -qxF "$field: ${GITHUB_REF_NAME#v}" charts/portico/Chart.yaml ||
              { echo "The tag is $GITHUB_REF_NAME, and the $field in Chart.yaml differs." >&2; exit 1; }
          done

      - uses: mamba-org/setup-micromamba@v2

      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable

      - name: Test and build
        run: make test images OPTIMIZE=1

      - uses: actions/download-artifact@v4
        with:
          name: arm64
          path: dist/arm64

      # After the build, so that no build script sees the credentials.
      - name: Log in
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"

      - name: Publish
        run: make publish REGISTRY="$REGISTRY" OTHER_DIST=dist/arm64
