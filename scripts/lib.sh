# Shared by the scripts in this directory, which source it from the repository's root.
# shellcheck shell=bash

# shellcheck disable=SC2034 # the scripts use it
module=github.com/cppmcp/cpp-mcp
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cpp-mcp

# What building DiscoPoP, OpenMP programs and the race checker take on Debian 12.
toolchain_packages=(clang-19 llvm-19-dev libomp-19-dev libclang-rt-19-dev g++ python3-venv ca-certificates)
# Any Boost will do, and Debian's releases of it conflict with each other.
[[ -e /usr/include/boost/version.hpp ]] || toolchain_packages+=(libboost-dev)

say() { printf '\n== %s\n' "$*" >&2; }

# make_scratch sets scratch to a directory that goes when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# need_packages installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=() root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This system has no apt. Install its equivalents of: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "That needs root. As root, run: apt-get install ${missing[*]}" >&2; exit 1; }
    root=(sudo)
  fi
  local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=900)
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_discopop builds discopop-mcp in the scratch directory, and installs DiscoPoP if it is missing.
need_discopop() {
  need_packages "${toolchain_packages[@]}"
  go build -o "$scratch/discopop-mcp" ./discopop-mcp
  say "DiscoPoP (a first install takes about ten minutes and 900 MB)"
  "$scratch/discopop-mcp" install --only discopop
}

# need_clang builds discopop-mcp in the scratch directory, and installs clang for this user if it is missing.
need_clang() {
  need_packages g++ # for the C and C++ headers, and the linker
  go build -o "$scratch/discopop-mcp" ./discopop-mcp
  say "clang (a first install takes under a minute and 430 MB)"
  "$scratch/discopop-mcp" install --only clang
}

# need_tool NAME VERSION IMPORT_PATH puts that release of a Go program on PATH.
need_tool() {
  local name=$1 version=$2 path=$3 prefix=$cache/$1-$2
  PATH=$prefix/bin:$PATH
  [[ -x $prefix/bin/$name ]] && return
  say "Installing $name $version in $prefix"
  # conda-forge's build, where there is one, saves minutes of compiling.
  if command -v micromamba >/dev/null && micromamba create -q -y -p "$prefix" -c conda-forge "$name=$version" &>/dev/null; then
    return
  fi
  GOBIN=$prefix/bin GOWORK=off go install "$path@v$version"
}
