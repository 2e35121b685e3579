# shellcheck shell=bash
# What scripts/demo, scripts/test, scripts/wheel and .ci/run share: installing packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PLANEFLOW_BUILD_DIR:-$root/build}

as_root() {
  if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | sort -u) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  # Somebody else's broken source is no reason to stop.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Configures for this machine's GPUs, with a GCC that its nvcc takes.
configure() {
  if [[ ! -f $build/build.ninja && ! -f $build/Makefile ]]; then
    # Compiling for one architecture is several times as fast as for all.
    local gpus
    gpus=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      tr -d . | grep -E '^[0-9]+$' | sort -nu | paste -sd ';') || true
    cmake -S "$root" -B "$build" -G Ninja -DPLANEFLOW_GPUS="${gpus:-75}" \
      -DPLANEFLOW_WERROR="${PLANEFLOW_WERROR:-OFF}"
  fi
  local gcc
  gcc=$(sed -n 's/^PLANEFLOW_MISSING_GCC:INTERNAL=//p' "$build/CMakeCache.txt")
  if [[ -n $gcc ]]; then
    install_missing "$gcc" || echo "$gcc cannot be installed."
    cmake -S "$root" -B "$build"
  fi
}

# What the libraries and the command line are built with.
product_packages=(g++ cmake ninja-build pkg-config libtbb-dev libfmt-dev libtomlplusplus-dev
  nlohmann-json3-dev libhwy-dev libsoxr-dev libcli11-dev libpng-dev libsndfile1-dev
  libflac-dev libmpg123-dev libhdf5-dev libzip-dev libzstd-dev libhowardhinnant-date-dev)

# Installs what the whole tree needs, and configures it.
set_up() {
  install_missing "${product_packages[@]}" procps libopenmpi-dev openmpi-bin libgtest-dev \
    librapidcheck-dev libeigen3-dev python3-numpy python3-h5py python3-soundfile
  configure
}

# Builds the named targets, or all.
build_targets() {
  cmake --build "$build" --parallel "$(nproc)" ${1:+--target "$@"}
}
