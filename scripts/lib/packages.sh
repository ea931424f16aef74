# shellcheck shell=bash
# What Kerf needs from the system, and how to get it. Source common.sh first.

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "run this as root, then try again: $*"
  fi
}

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

update_package_lists() {
  [[ -n ${package_lists_updated:-} ]] || as_root apt-get update -qq >&2
  package_lists_updated=1
}

# Elsewhere than on Debian or Ubuntu this does nothing, and CMake names what is missing.
install_packages() {
  have apt-get || return 0
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# What it takes to build the program `kerf`.
install_kerf_packages() {
  local packages=(
    ca-certificates ccache cmake g++ ninja-build
    libabsl-dev libboost-dev libcli11-dev libcsv-dev libcurl4-openssl-dev libexpected-dev
    libfmt-dev libsimdjson-dev libspdlog-dev libssl-dev libyaml-dev nlohmann-json3-dev
    coinor-libclp-dev libre2-dev prometheus-cpp-dev
  )
  have npm || packages+=(npm)
  install_packages "${packages[@]}"
}

install_agent_packages() {
  install_kerf_packages
  install_packages libgrpc++-dev libprotobuf-dev libsqlite3-dev pkg-config protobuf-compiler-grpc
}

# What it takes to build everything.
install_build_packages() {
  install_agent_packages
  install_packages libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev
}

# Builds all that gets installed.
build_programs() {
  install_agent_packages
  configure release -DKERF_BUILD_AGENT=ON
  ninja -C "${root:?}/build" -j "$(cores)" kerf kerf-agent >&2
}

install_lint_packages() {
  install_packages black clang-format-19 flake8 git mypy shellcheck shfmt
  if [[ ! ${root:?}/web/node_modules/.package-lock.json -nt $root/web/package-lock.json ]]; then
    say "Installing the tools for web/"
    npm ci --prefix "$root/web" --ignore-scripts --no-audit --no-fund --silent >&2
  fi
}

# Version 22 does not walk the system's headers, which makes it four times as fast as Debian's.
install_clang_tidy() {
  local folder=${tools:?}/clang
  if [[ ! -x $folder/bin/clang-tidy-22 ]] && ! have clang-tidy-22 && have micromamba; then
    say "Fetching clang-tidy"
    from_conda "$folder" clang-tools=22.1 clang-22
  fi
  KERF_CLANG_TIDY=$(PATH=$PATH:$folder/bin command -v clang-tidy-22) || install_packages clang-tidy-19
  export KERF_CLANG_TIDY
}

# Ubuntu has Chromium only as a snap, so there Playwright fetches its own.
install_browser() {
  if have chromium || [[ -n ${KERF_CHROMIUM:-} ]]; then return; fi
  if grep -qx ID=debian /etc/os-release; then
    install_packages chromium fonts-liberation
  else
    "$root/web/node_modules/.bin/playwright-core" install --with-deps --only-shell chromium >&2
  fi
}

# unpack_from_conda FOLDER PACKAGE, unless it is there already or there is no micromamba.
unpack_from_conda() {
  if [[ ! -d $1/conda-meta ]] && have micromamba; then
    from_conda "$1" --no-deps "$2"
  fi
}

# NVIDIA's own nvml.h, which a test compares Kerf's declarations with. Without it that test skips.
install_nvml_header() {
  unpack_from_conda "${tools:?}/nvml" 'cuda-nvml-dev>=12.8'
  export KERF_NVML_INCLUDE=${KERF_NVML_INCLUDE:-$tools/nvml/targets/x86_64-linux/include}
}

# The same for cuda.h, and a glibc 2.17 to load libkerf-limit.so with.
install_limit_references() {
  unpack_from_conda "${tools:?}/cuda" 'cuda-cudart-dev_linux-64>=13.2'
  unpack_from_conda "$tools/old-glibc" 'sysroot_linux-64=2.17'
  export KERF_CUDA_INCLUDE=${KERF_CUDA_INCLUDE:-$tools/cuda/targets/x86_64-linux/include}
  export KERF_OLD_SYSROOT=${KERF_OLD_SYSROOT:-$tools/old-glibc/x86_64-conda-linux-gnu/sysroot}
}

# Installing the package would start the server. Newer releases of Debian have promtool apart.
install_prometheus() {
  local folder=${tools:?}/prometheus package packages=(prometheus)
  PATH=$PATH:$folder/usr/bin
  if { have prometheus && have promtool; } || ! have apt-get; then return; fi
  say "Fetching Prometheus"
  update_package_lists
  mkdir -p "$folder"
  if apt-cache show promtool 2>/dev/null | grep -q ^Version; then packages+=(promtool); fi
  for package in "${packages[@]}"; do
    (cd "$folder" && apt-get download -qq "$package" 2>/dev/null && dpkg-deb --extract ./*.deb . && rm ./*.deb)
  done
}

# A Python with PyTorch for CPUs, which a slow test trains with. Without it that test skips.
install_torch() {
  if [[ ! -d ${tools:?}/torch/conda-meta ]] && have micromamba; then
    from_conda "$tools/torch" pytorch-cpu
  fi
  export KERF_TORCH_PYTHON=${KERF_TORCH_PYTHON:-$tools/torch/bin/python}
}
