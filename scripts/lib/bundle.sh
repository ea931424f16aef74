# shellcheck shell=bash
# Puts Kerf's programs together with the shared libraries that they need, for the container image
# and the tarball. Source common.sh first.

# The encodings that input files may have, which glibc converts with modules that it loads itself.
encoding_modules=(CP1252 UTF-16 UTF-32)

system_library() { realpath --no-symlinks "$(g++ -print-file-name="$1")"; }

# libraries_of FILE... prints the paths of the loader and of the libraries that the files load.
libraries_of() {
  local folder
  folder=$(dirname "$(system_library libc.so.6)")
  # NVIDIA's libraries are loaded later, and ask for these parts of glibc by their old names.
  local for_nvidia="libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1"
  # The system may prefer an optimised LAPACK, which is ten times as large as the reference one.
  LD_PRELOAD=$for_nvidia LD_LIBRARY_PATH=$folder/lapack:$folder/blas ldd "$@" |
    sed -n 's|^\t[^/]*\(/.*\) (0x.*|\1|p' | sort -u
}

# copy_encodings FOLDER
copy_encodings() {
  local modules module
  modules=$(system_library gconv)
  mkdir -p "$1"
  for module in "${encoding_modules[@]}"; do cp "$modules/$module.so" "$1"; done
  local IFS='|'
  cat "$modules/gconv-modules" "$modules"/gconv-modules.d/* |
    grep -E "^(alias|module).*\s(${encoding_modules[*]})" >"$1/gconv-modules"
}

# copy_licences FOLDER LIBRARY... copies the copyright file of each package that a library is from.
copy_licences() {
  local folder=$1 package paths
  shift
  mapfile -t paths < <(realpath "$@")
  mkdir -p "$folder"
  # A package lists a library under either /usr/lib or /lib, which are one folder.
  for package in $(dpkg-query --search "${paths[@]}" "${paths[@]#/usr}" 2>/dev/null | cut -d: -f1); do
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
  done
}

# make_portable PREFIX makes the programs installed in PREFIX/bin run on any Linux. They move to
# PREFIX/runtime, beside their libraries and glibc's loader, and a script takes the place of each.
make_portable() {
  local prefix=$1 program libraries loader
  local runtime=$prefix/runtime
  mkdir -p "$runtime"
  find "$prefix/bin" -maxdepth 1 \( -name kerf -o -name kerf-agent \) -exec mv {} "$runtime" \;
  local programs=("$runtime"/*)
  mapfile -t libraries < <(libraries_of "${programs[@]}" "$prefix"/lib/kerf/*)
  cp --dereference "${libraries[@]}" "$runtime"
  copy_encodings "$runtime/gconv"
  copy_licences "$prefix/share/doc/kerf/licences" "${libraries[@]}"
  loader=$(basename "$runtime"/ld-linux*)
  for program in "${programs[@]##*/}"; do
    cat >"$prefix/bin/$program" <<END
#!/bin/sh
# Runs $program with the libraries that came with it, whatever this system has.
runtime=\$(dirname "\$(readlink -f "\$0")")/../runtime
export GCONV_PATH="\$runtime/gconv"
exec "\$runtime/$loader" --library-path "\$runtime" "\$runtime/$program" "\$@"
END
    chmod +x "$prefix/bin/$program"
  done
}

# make_image_root BUILD ROOT fills ROOT with the files of the image, from the programs in BUILD.
make_image_root() {
  local build=$1 image=$2 libraries folder loader
  folder=$(dirname "$(system_library libc.so.6)")
  rm -rf "$image"
  mkdir -p "$image"/{etc/ssl/certs,tmp} "$image$folder"
  ln -s usr/bin usr/lib "$image"
  cmake --install "$build" --prefix "$image/usr" --strip >/dev/null
  rm -r "${image:?}/usr/share" "$image"/usr/bin/kubectl*
  mapfile -t libraries < <(libraries_of "$image"/usr/bin/* "$image"/usr/lib/kerf/*)
  cp --dereference "${libraries[@]}" "$image$folder"
  loader=$(printf '%s\n' "${libraries[@]}" | grep /ld-linux)
  mkdir -p "$image${loader%/*}"
  ln -s "$folder/${loader##*/}" "$image$loader"
  copy_encodings "$image$folder/gconv"
  copy_licences "$image/usr/share/doc/licences" "${libraries[@]}"
  cp "${root:?}/LICENSE" "$image/usr/share/doc/licences/kerf"
  cp /etc/ssl/certs/ca-certificates.crt "$image/etc/ssl/certs"
  printf '%s\n' root:x:0:0::/:/sbin/nologin kerf:x:65532:65532::/:/sbin/nologin >"$image/etc/passwd"
  printf '%s\n' root:x:0: kerf:x:65532: >"$image/etc/group"
  chmod -R u=rwX,go=rX "$image"
  chmod 1777 "$image/tmp"
}

# write_image ROOT NAME:TAG FILE writes an archive as `docker save` does, which Docker, Podman,
# containerd and skopeo all read. The same files always give the same archive.
write_image() {
  local image=$1 name=$2 file=$3 parts layer architecture
  local same_every_time=(--sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner)
  parts=$(mktemp -d)
  tar "${same_every_time[@]}" -C "$image" -cf "$parts/layer.tar" .
  read -r layer _ < <(sha256sum "$parts/layer.tar")
  architecture=$(dpkg --print-architecture)
  cat >"$parts/config.json" <<END
{
  "os": "linux",
  "architecture": "$architecture",
  "config": {"User": "65532:65532", "Env": ["PATH=/usr/bin"], "Entrypoint": ["kerf"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]}
}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$parts/manifest.json"
  mkdir -p "$(dirname "$file")"
  tar "${same_every_time[@]}" --mode=644 -C "$parts" -cf "$file" config.json layer.tar manifest.json
  rm -r "$parts"
}
