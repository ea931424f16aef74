# shellcheck shell=bash
# The parts of the QEMU guest in which the tests run a real kubelet. A kubelet rewrites kernel
# settings and cgroups, so it never runs on this machine itself. Source kubernetes.sh first.

# unpack_newer FOLDER SUITE PACKAGE... takes the packages from SUITE on Debian 12, whose own are
# too old, and elsewhere from the system's sources.
unpack_newer() {
  local folder=$1 suite=$2 mirror options=()
  shift 2
  if grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    # shellcheck disable=SC2016 # The placeholder is apt's.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
    mkdir -p "$folder/apt/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$folder/apt/sources.list"
    options=(-o Dir::Etc::SourceList="$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
      -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt" -t "$suite")
    apt-get update -qq -o APT::Sandbox::User="$(id -un)" "${options[@]}" >&2
  fi
  unpack_packages "$folder" "${options[@]}" "$@"
  rm -rf "$folder/apt"
}

# Puts a recent QEMU on PATH. Under Debian 12's, a guest with two processors now and then hangs
# when its kernel rewrites its own code, as it does when the kubelet turns cgroup controllers on.
install_qemu() {
  local folder=${tools:?}/qemu
  install_packages qemu-system-x86 # For the libraries that it needs.
  PATH=$folder/usr/bin:$PATH
  [[ -f $folder/complete ]] && return
  say "Fetching QEMU"
  update_package_lists
  unpack_newer "$folder" bookworm-backports qemu-system-x86 qemu-system-common qemu-system-data seabios
  touch "$folder/complete"
}

# Sets KERF_GUEST to a folder with a kernel, its modules, busybox, runc and containerd.
install_guest() {
  install_packages containernetworking-plugins cpio iptables kmod libseccomp2 xz-utils zstd
  install_qemu
  export KERF_GUEST=${tools:?}/guest
  [[ -f $KERF_GUEST/complete ]] && return
  say "Fetching a kernel and a container runtime for the guest"
  rm -rf "$KERF_GUEST"
  update_package_lists
  local latest=linux-image-amd64 kernel packages
  grep -qx ID=ubuntu /etc/os-release && latest=linux-image-virtual
  kernel=$(apt-cache depends "$latest" | sed -n 's/.*Depends: linux-image-//p' | sed -n 1p)
  packages=(busybox-static runc "linux-image-$kernel")
  [[ $latest == *-virtual ]] && packages+=("linux-modules-$kernel")
  unpack_packages "$KERF_GUEST" "${packages[@]}"
  unpack_newer "$KERF_GUEST" trixie containerd # Debian 12's has no CDI.
  [[ -d $KERF_GUEST/lib ]] || ln -s usr/lib "$KERF_GUEST/lib"
  PATH=$PATH:/usr/sbin:/sbin depmod --basedir "$KERF_GUEST" "$kernel"
  touch "$KERF_GUEST/complete"
}
