# A tag such as v0.2.0 publishes the image and the chart to the repository's registry, and the
# packages as a GitHub release. The tag must be the version in CMakeLists.txt and Chart.yaml.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: write
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    # The .deb and the image get the libraries of the system that builds them.
    container: debian:12
    steps:
      - name: Install git, and the programs that publish
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl gh git skopeo
      - uses: actions/checkout@v4
      - name: Build the image, the chart and the packages
        run: scripts/release "$GITHUB_REF_NAME" "ghcr.io/${GITHUB_REPOSITORY,,}"
        shell: bash
      - name: Publish them
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          PATH=$PATH:$HOME/.cache/kerf/helm/bin
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy docker-archive:build/release/kerf-image.tar "docker://$image:${GITHUB_REF_NAME#v}"
          helm push build/release/kerf-*.tgz "oci://$image/charts"
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes build/release/*
