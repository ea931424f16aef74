# shellcheck shell=bash
# The parts of the QEMU guest in which the tests run a real kubelet. A kubelet rewrites kernel
# settings and cgroups, so it never runs on this machine itself. Source kubernetes.sh first.

# Debian 12's containerd has no CDI. Debian 13's has, and runs there too.
unpack_containerd() {
  local folder=$1 mirror options=()
  if grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    # shellcheck disable=SC2016 # The placeholder is apt's.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
    mkdir -p "$folder/apt/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$folder/apt/sources.list"
    options=(-o Dir::Etc::SourceList="$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
      -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt")
    apt-get update -qq -o APT::Sandbox::User="$(id -un)" "${options[@]}" >&2
  fi
  unpack_packages "$folder" "${options[@]}" containerd
  rm -rf "$folder/apt"
}

# Sets KERF_GUEST to a folder with a kernel, its modules, busybox, runc and containerd.
install_guest() {
  install_packages containernetworking-plugins cpio iptables kmod libseccomp2 qemu-system-x86 xz-utils zstd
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
  unpack_containerd "$KERF_GUEST"
  [[ -d $KERF_GUEST/lib ]] || ln -s usr/lib "$KERF_GUEST/lib"
  PATH=$PATH:/usr/sbin:/sbin depmod --basedir "$KERF_GUEST" "$kernel"
  touch "$KERF_GUEST/complete"
}
