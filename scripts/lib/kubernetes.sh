# shellcheck shell=bash
# The real control plane for the tests and the playground. Source common.sh and packages.sh first.

kubernetes_version=${KERF_KUBERNETES:-1.34.3}
# shellcheck disable=SC2034 # scripts/test --long tries these too.
older_kubernetes_versions=(1.32.3 1.33.4)
helm_version=3.19.0

# download_checked URL FILE, where URL.sha256 has its checksum.
download_checked() {
  have curl || install_packages curl
  curl --fail --silent --show-error --location --create-dirs --output "$2.part" "$1"
  echo "$(curl --fail --silent --show-error --location "$1.sha256")  $2.part" |
    sha256sum --check --quiet
  chmod +x "$2.part"
  mv "$2.part" "$2"
}

# unpack_packages FOLDER PACKAGE_OR_APT_OPTION...
# Installing them instead would start services, or change how this machine boots.
unpack_packages() {
  local folder=$1 package
  shift
  if ((EUID == 0)); then
    update_package_lists
  else
    # Lists of its own, as the system's may be old and only root can update them.
    local own=(-o "Dir::State::Lists=${tools:?}/apt/lists" -o "Dir::Cache=$tools/apt")
    mkdir -p "$tools/apt/lists/partial"
    apt-get update -qq "${own[@]}" >&2
    set -- "${own[@]}" "$@"
  fi
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@")
  for package in "$folder"/*.deb; do
    dpkg-deb --extract "$package" "$folder"
    rm "$package"
  done
}

install_helm() {
  local folder=${tools:?}/helm url
  PATH=$PATH:$folder/bin
  have helm && return
  say "Fetching Helm"
  rm -rf "$folder"
  if have micromamba; then
    from_conda "$folder" kubernetes-helm
  else
    url=https://get.helm.sh/helm-v$helm_version-linux-$(dpkg --print-architecture).tar.gz
    download_checked "$url" "$folder/bin/helm.tar.gz"
    tar -xf "$folder/bin/helm.tar.gz" -C "$folder/bin" --strip-components=1 --wildcards '*/helm'
  fi
}

# Puts etcd, Helm and the programs of Kubernetes on PATH. Those that are there already are used,
# unless KERF_KUBERNETES asks for a version.
install_control_plane() {
  local folder=${tools:?}/kubernetes-$kubernetes_version program
  local programs=(kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl)
  PATH=$PATH:$folder/bin:$tools/etcd/usr/bin
  have etcd || unpack_packages "$tools/etcd" etcd-server
  install_helm
  if [[ -n ${KERF_KUBERNETES:-} ]]; then
    PATH=$folder/bin:$PATH
    [[ -x $folder/bin/kubectl ]] && return
  elif type "${programs[@]}" &>/dev/null; then
    return
  fi
  say "Fetching Kubernetes $kubernetes_version"
  if have micromamba; then
    rm -rf "$folder"
    from_conda "$folder" "kubernetes-server=$kubernetes_version" "kubernetes-node=$kubernetes_version" \
      "kubernetes-client=$kubernetes_version"
  else
    local url
    url=https://dl.k8s.io/release/v$kubernetes_version/bin/linux/$(dpkg --print-architecture)
    for program in "${programs[@]}"; do
      download_checked "$url/$program" "$folder/bin/$program"
    done
  fi
}
