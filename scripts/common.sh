# What the scripts share: the package lists, and how to install, build and make a venv.
# shellcheck shell=bash disable=SC2034  # The variables are for the scripts that source this.

set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

build_packages=(
  g++ cmake ninja-build pkg-config ca-certificates
  libarchive-dev libcli11-dev libcurl4-openssl-dev libdeflate-dev libexif-dev libfmt-dev libhwy-dev
  libisal-dev libjpeg-dev libmd-dev libpng-dev libprotobuf-dev libspdlog-dev libtomlplusplus-dev
  libutf8proc-dev nlohmann-json3-dev protobuf-compiler
)
# A cluster's own MPI is used where its compiler is on the path. PACELINE_MPI=OFF builds without.
if [[ ${PACELINE_MPI:=ON} == ON ]] && ! command -v mpicc >/dev/null; then
  build_packages+=(libopenmpi-dev openmpi-bin)
fi
python_packages=(python3-dev python3-venv)
demo_packages=(dataset-fashion-mnist)
test_packages=(
  fish groff-base iproute2 libgmock-dev libgtest-dev librapidcheck-dev man-db time zsh
  "${demo_packages[@]}" "${python_packages[@]}"
)
deb_packages=(dpkg-dev file)
neon_packages=(g++-aarch64-linux-gnu googletest qemu-user)
fuzz_packages=(clang-22 libclang-rt-22-dev)
lint_packages=(clang-format-22 clang-tidy-22 doxygen libclang-rt-22-dev shellcheck)
bench_packages=(iproute2 time "${python_packages[@]}")

# install_packages PACKAGE...: needs root only if one is missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian or Ubuntu; assuming that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # Container images come without package lists. One broken source need not stop the install.
  "${as_root[@]}" apt-get update --quiet >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --quiet --yes --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER [CMAKE_OPTION]...
configure() {
  provide_cmake
  if [[ ${PACELINE_CUDA:=AUTO} == ON ]]; then provide_cuda; fi
  cmake -S "$root" -B "$root/$1" -G Ninja --log-level=WARNING -DPACELINE_MPI="$PACELINE_MPI" \
    -DPACELINE_CUDA="$PACELINE_CUDA" "${@:2}" >&2
}

# Debian's CMake is older than the project needs. Its makers' wheel then goes into .venv-cmake.
provide_cmake() {
  local python
  printf '%s\n' "cmake version 4.4" "$(cmake --version | head -1)" | sort -VC && return
  install_packages python3-venv
  make_venv cmake
  PATH=$(echo "$root"/.venv-cmake/lib/python*/site-packages/cmake/data/bin):$PATH
}

# Where there is no CUDA toolkit, makes one in .venv-cuda from NVIDIA's wheels, and tells CMake.
provide_cuda() {
  local python toolkit library
  if [[ -n ${CUDAToolkit_ROOT:-} ]] || PATH=$PATH:/usr/local/cuda/bin nvcc --version &>/dev/null; then
    return
  fi
  install_packages python3-venv
  make_venv cuda
  toolkit=$(echo "$root"/.venv-cuda/lib/python*/site-packages/nvidia/cu13)
  # The wheels keep cuDNN and NCCL apart, and lack the names that a linker looks for.
  ln -sfr "$toolkit"/../{cudnn,nccl}/include/*.h "$toolkit/include"
  ln -sfr "$toolkit"/../{cudnn,nccl}/lib/*.so.* "$toolkit/lib"
  for library in "$toolkit"/lib/*.so.*; do ln -sfr "$library" "${library%%.so.*}.so"; done
  ln -sfn lib "$toolkit/lib64"
  export CUDAToolkit_ROOT=$toolkit
}

# compile FOLDER TARGET...
compile() {
  cmake --build "$root/$1" --parallel "$jobs" --target "${@:2}" >&2
}

# Builds the Python package in build/, and installs it where `python` finds it.
install_python_package() {
  configure build -DPACELINE_PYTHON=ON -DPython_EXECUTABLE="$python"
  compile build _core paceline
  local site
  site=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
  rm -rf "$site/paceline"
  cmake --install "$root/build" --component python --prefix "$site" >/dev/null
}

# make_venv NAME: fills .venv-NAME from requirements/NAME.txt, and sets `python` to its Python.
make_venv() {
  local venv=$root/.venv-$1 wanted=$root/requirements/$1.txt
  python=$venv/bin/python
  # The copy is made last, so an interrupted install starts afresh.
  if cmp -s "$wanted" "$venv/installed.txt" && [[ -x $python ]]; then return; fi
  echo "Installing requirements/$1.txt into $venv" >&2
  python3 -m venv --clear "$venv"
  "$python" -m pip install --quiet --disable-pip-version-check --requirement "$wanted" >&2
  cp "$wanted" "$venv/installed.txt"
}
