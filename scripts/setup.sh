# shellcheck shell=bash
# What scripts/demo, scripts/test and .ci/run share: installing packages, and building.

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

# Builds the named targets, or all.
set_up_and_build() {
  install_missing g++ cmake ninja-build pkg-config python3-numpy procps libtbb-dev libfmt-dev \
    libtomlplusplus-dev nlohmann-json3-dev libfftw3-dev libcli11-dev libpng-dev libsndfile1-dev \
    libopenmpi-dev openmpi-bin libgtest-dev librapidcheck-dev
  if [[ ! -f $build/build.ninja && ! -f $build/Makefile ]]; then
    # One architecture compiles three times as fast as all, and its PTX runs on any later GPU.
    local oldest
    oldest=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      tr -d . | grep -E '^[0-9]+$' | sort -n | head -1) || true
    ((${oldest:-0} >= 75)) || oldest=75
    CUDAARCHS=${CUDAARCHS:-$((oldest < 90 ? oldest : 90))} \
      cmake -S "$root" -B "$build" -G Ninja -DPLANEFLOW_WERROR="${PLANEFLOW_WERROR:-OFF}"
  fi
  cmake --build "$build" --parallel "$(nproc)" ${1:+--target "$@"}
}
