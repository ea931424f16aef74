# shellcheck shell=bash
# The last release, for the test of an upgrade. Source common.sh and bundle.sh first.

last_release=94b86fd

# Sets KERF_LAST_RELEASE to a folder with that commit's files and an image of its programs.
build_last_release() {
  local folder=${tools:?}/release-$last_release
  export KERF_LAST_RELEASE=$folder
  [[ -f $folder/image.tar ]] && return
  say "Building the last release, $last_release"
  mkdir -p "$folder"
  git -C "${root:?}" archive "$last_release" | tar -x -C "$folder"
  cmake -S "$folder" --preset release -DKERF_BUILD_AGENT=ON --log-level=WARNING >/dev/null
  ninja -C "$folder/build" -j "$(cores)" kerf kerf-agent >&2
  # Its own Dockerfile adds all of Debian, which the guest would take many minutes to unpack.
  make_image_root "$folder/build" "$folder/build/image"
  write_image "$folder/build/image" kerf:released "$folder/image.tar"
}
