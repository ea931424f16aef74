#!/bin/sh
# Becomes `run` in the folder of the hardware check.
set -u

usage() {
  cat <<END
Usage: $0 [--gpu N] [--seconds N] [FLAG OF kerf-agent...]

Tries Kerf on one GPU of this machine: discovery, the limits of shares against real CUDA, the size of
a context, and the time that is charged against the time that is really used. It takes about two
minutes, needs no network and no root, and changes no setting of the GPU.

  --gpu N      The GPU to try, by default 0. It should be idle, with 3 GiB free.
  --seconds N  For each test of GPU time, by default 10; 0 leaves them out.

It writes kerf-hardware-report.txt to the current folder, and exits with 1 if a check fails.
END
}

gpu=0 seconds=10
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --gpu=*) gpu=${1#*=} ;;
    --seconds=*) seconds=${1#*=} ;;
    --gpu) gpu=${2:?--gpu needs a number} && shift ;;
    --seconds) seconds=${2:?--seconds needs a number} && shift ;;
    *) break ;;
  esac
  shift
done

programs=$(mktemp -d) || exit 2
trap 'rm -rf "$programs"' EXIT
trap 'exit 130' INT TERM
tar -C "$programs" -xzf "$(dirname "$0")/programs.tar.gz" || exit 2
agent=$programs/bin/kerf-agent
if [ ! -x "$agent" ]; then
  echo "error: programs cannot be run from $programs. Set TMPDIR to a folder without noexec." >&2
  exit 2
fi
report=kerf-hardware-report.txt

write_report() {
  echo "# Machine"
  "$agent" --version
  date -u
  uname -srm
  sed -n 's/^PRETTY_NAME=//p' /etc/os-release 2>/dev/null
  head -n 1 /proc/driver/nvidia/version 2>/dev/null
  printf '\n# Discovery\n'
  "$agent" inspect --node-name check "$@" || return
  printf '\n# Checks of GPU %s\n' "$gpu"
  "$agent" check --gpu "$gpu" --seconds "$seconds" "$@"
}

echo "Checking GPU $gpu..." >&2
true >"$report" || exit 2
write_report "$@" >"$report" 2>&1
status=$?
[ $status -eq 0 ] && verdict=PASSED || verdict=FAILED
printf '\nResult: %s\n' "$verdict" >>"$report"
cat "$report"
exit $status
