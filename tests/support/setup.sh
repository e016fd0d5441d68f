# What the run scripts share. Source it from the top of the repository.

# GCC 16 and CMake 4.4 are taken from the PATH.
build_packages=(ninja-build libeigen3-dev libboost-dev libnlopt-dev
  nlohmann-json3-dev libpugixml-dev libutf8proc-dev libfast-float-dev libhowardhinnant-date-dev
  libcli11-dev)

# Installs those of the given Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not a Debian system. It needs its own equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing the missing Debian packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -q || true # one stale source need not stop the rest
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -q --no-install-recommends "${missing[@]}" || {
    echo "That failed. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  }
}

# One job for each core, but no more than one for each 5 GB of memory.
job_count() {
  local cores memory
  cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  memory=$(awk '/^MemTotal/ { print int($2 / 5e6 + 0.5) }' /proc/meminfo 2>/dev/null || echo "$cores")
  echo $((memory < 1 ? 1 : memory < cores ? memory : cores))
}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}

# configure FOLDER [CMAKE OPTIONS]
configure() {
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake -S . -B "$@" --log-level=WARNING
}

# run_tests FOLDER [CTEST OPTIONS]
run_tests() {
  ctest --test-dir "$@" --output-on-failure --no-tests=error -j "$CMAKE_BUILD_PARALLEL_LEVEL"
}
