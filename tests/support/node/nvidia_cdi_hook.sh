#!/bin/sh
# A stand-in for nvidia-cdi-hook of NVIDIA's container toolkit 1.20, with the three hooks
# that the agent uses. As in the real one, the container's state comes on standard input, and a flag
# that a hook does not know fails the container.
#
# It decides on compat libraries by their major version, which the real one does when they have no
# ELF note. It runs ldconfig with -r, where the real one pivots into the container's root.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin

fail() {
  echo "nvidia-cdi-hook: $*" >&2
  exit 1
}

bundle=$(sed -n 's/.*"bundle": *"\([^"]*\)".*/\1/p')
root=$(sed -n 's/.*"root": *{ *"path": *"\([^"]*\)".*/\1/p' "$bundle/config.json")
[ -n "$root" ] || fail "$bundle/config.json names no root"
case $root in /*) ;; *) root=$bundle/$root ;; esac

# add_drop_in NAME FOLDER...
add_drop_in() {
  mkdir -p "$root/etc/ld.so.conf.d"
  file=$root/etc/ld.so.conf.d/$1-$$.conf
  shift
  printf '%s\n' "$@" >"$file"
}

create_symlinks() {
  while [ $# -gt 0 ]; do
    [ "$1" = --link ] || fail "flag provided but not defined: $1"
    case $2 in *::*::*) fail "invalid symlink specification $2" ;; *::*) ;; *) fail "no :: in $2" ;; esac
    mkdir -p "$(dirname "$root${2#*::}")"
    ln -sfn "${2%%::*}" "$root${2#*::}"
    shift 2
  done
}

enable_cuda_compat() {
  case $* in --host-driver-version=*) host=${1#*=} ;; *) fail "flag provided but not defined: $*" ;; esac
  set -- "$root"/usr/local/cuda/compat/libcuda.so.*.*
  [ $# -eq 1 ] && [ -f "$1" ] || return 0
  compat=${1##*/libcuda.so.}
  if [ "${host%%.*}" -lt "${compat%%.*}" ]; then add_drop_in 00-compat /usr/local/cuda/compat; fi
}

update_ldcache() {
  system="/lib /usr/lib /lib64 /usr/lib64"
  [ -f "$root/etc/debian_version" ] && system="/lib/x86_64-linux-gnu /usr/lib/x86_64-linux-gnu /lib /usr/lib"
  mkdir -p "$root/etc"
  [ -e "$root/etc/ld.so.conf" ] || echo 'include /etc/ld.so.conf.d/*.conf' >"$root/etc/ld.so.conf"
  # A folder that the image searches already keeps its place in the order.
  known=$(cat "$root/etc/ld.so.conf" "$root"/etc/ld.so.conf.d/*.conf 2>/dev/null || true)
  folders=
  while [ $# -gt 0 ]; do
    [ "$1" = --folder ] || fail "flag provided but not defined: $1"
    echo "$known $system" | tr ' ' '\n' | grep -qxF "$2" || folders="$folders $2"
    shift 2
  done
  # shellcheck disable=SC2086 # Both are lists of words.
  {
    [ -z "$folders" ] || add_drop_in 00-nvcr $folders
    add_drop_in zz-nvcr $system
  }
  ldconfig -r "$root" -f /etc/ld.so.conf -C /etc/ld.so.cache
}

hook=$1
shift
case $hook in
  create-symlinks) create_symlinks "$@" ;;
  enable-cuda-compat) enable_cuda_compat "$@" ;;
  update-ldcache) update_ldcache "$@" ;;
  *) fail "this stand-in has no hook $hook" ;;
esac
