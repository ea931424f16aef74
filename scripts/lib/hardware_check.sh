# shellcheck shell=bash
# Source common.sh and bundle.sh first.

# make_hardware_check BUILD FOLDER fills FOLDER with the script `run`, and with an archive of the
# agent, the probe and all their libraries.
make_hardware_check() {
  local build=$1 folder=$2/programs loader
  rm -rf "$2"
  install -D --strip -t "$folder/bin" "$build/bin/kerf-agent"
  install -D --strip -t "$folder/lib/kerf" \
    "$build"/lib/kerf/{kerf-probe,libkerf-limit.so,libcuda.so.1,libnvidia-ml.so.1}
  make_portable "$folder"
  # The probe gets the folder's glibc too. The agent names the driver's libraries in the variable.
  mv "$folder/lib/kerf/kerf-probe" "$folder/runtime"
  loader=$(basename "$folder"/runtime/ld-linux*)
  cat >"$folder/lib/kerf/kerf-probe" <<END
#!/bin/sh
runtime=\${0%/*}/../../runtime
exec "\$runtime/$loader" --library-path "\$runtime\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" "\$runtime/kerf-probe" "\$@"
END
  chmod +x "$folder/lib/kerf/kerf-probe"
  tar -C "$folder" --owner=0 --group=0 -czf "$2/programs.tar.gz" .
  rm -r "$folder"
  install "${root:?}/scripts/lib/run_hardware_check.sh" "$2/run"
  cp "$root/LICENSE" "$2"
}
