# shellcheck shell=bash
# The project's own files by language, as arrays of paths from its root.
# shellcheck disable=SC2034 # They are used by the scripts that source this.

mapfile -t cpp_files < <(find apps bench src tests -name '*.cpp' -o -name '*.h' | sort)
mapfile -t python_sources < <(grep -rl '^#!.*python3' bench scripts --exclude='*.pyc' | sort)
python_sources+=(scripts/lib/*.py scripts/lib/*/*.py)
mapfile -t shell_files < <(grep -rlE '^#(!.*sh$| shellcheck shell)' .ci scripts tests/support/*/*.sh | sort)
shfmt_style=(--indent 2 --case-indent)
