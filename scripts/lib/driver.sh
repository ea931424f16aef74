# shellcheck shell=bash
# NVIDIA's real driver as Debian packages it, for tests of what a container needs of a driver. The
# packages are only unpacked, never installed. Source common.sh and packages.sh first.

# unpack_non_free FOLDER PACKAGE...
# The system's sources seldom include non-free, so it uses package lists of its own.
unpack_non_free() {
  local folder=$1 codename mirror package
  shift
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # The placeholder is apt's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $codename" 'Origin: Debian' | sed -n 1p)
  mkdir -p "$folder/apt/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $codename non-free" >"$folder/apt/sources.list"
  local options=(-qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::SourceList="$folder/apt/sources.list"
  -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt")
  apt-get update "${options[@]}" >&2
  (cd "$folder/apt" && apt-get download "${options[@]}" "$@")
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -rf "$folder/apt"
}

# Sets KERF_DRIVER_ROOT to a folder with the driver and CUDA's runtime, where they can be had.
install_driver_root() {
  [[ -z ${KERF_DRIVER_ROOT:-} ]] || return 0
  if ! grep -qx ID=debian /etc/os-release || [[ $(uname -m) != x86_64 ]]; then return 0; fi
  export KERF_DRIVER_ROOT=${tools:?}/driver
  [[ -f $KERF_DRIVER_ROOT/complete ]] && return
  say "Fetching NVIDIA's driver packages"
  rm -rf "$KERF_DRIVER_ROOT"
  update_package_lists
  local runtime=libcudart12
  grep -qx VERSION_CODENAME=bookworm /etc/os-release && runtime=libcudart11.0
  unpack_non_free "$KERF_DRIVER_ROOT" libcuda1 libnvidia-ml1 nvidia-smi nvidia-cuda-mps "$runtime"
  touch "$KERF_DRIVER_ROOT/complete"
}
