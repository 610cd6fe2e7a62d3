# shellcheck shell=bash
# What the scripts share: installing Debian's packages, and building. Source it from the top folder.

# The compiler and libraries, a software driver for each GPU API, a peer, and the data set.
# shellcheck disable=SC2034 # The scripts that source this file use it.
build_packages=(
  gcc g++ libc6-dev cmake ninja-build python3
  libdnnl-dev zlib1g-dev libzip-dev libhdf5-dev libjansson-dev libcmocka-dev
  libcsv-dev libpng-dev libjpeg-dev libgif-dev libwebp-dev libexif-dev libopenmpi-dev openmpi-bin
  libvulkan-dev glslang-tools mesa-vulkan-drivers ocl-icd-opencl-dev pocl-opencl-icd
  libclblast1 locales-all dataset-fashion-mnist
)

# A sanitizer's report needs only lines, and full optimizing would double the time of its build.
# shellcheck disable=SC2034
sanitizer_options=(-DCMAKE_BUILD_TYPE=RelWithDebInfo "-DCMAKE_C"{,XX}"_FLAGS_RELWITHDEBINFO=-O1 -g1")

# Which cases a sample takes. It changes with the commit, so that in time every case has its turn.
if [[ -z ${BERTH_TEST_SEED-} ]]; then
  BERTH_TEST_SEED=$((16#$(git rev-parse --short=7 HEAD 2> /dev/null || echo 0)))
fi
export BERTH_TEST_SEED

heading() {
  printf '\n== %s\n' "$*"
}

# Runs apt-get quietly, as root. Scripts that run at once take turns.
apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  flock /etc/apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y --no-install-recommends "$@" > /dev/null
}

# Installs those of the named packages that are missing, after saying which.
require_packages() {
  if ! command -v dpkg-query > /dev/null; then
    echo "This is not Debian, so nothing is installed. Berth needs the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo > /dev/null; then
      echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  heading "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  apt_get update
  apt_get install "${missing[@]}"
}

# Whether the slowest tests are to be sampled, as they are in CI.
is_sampling() {
  ((${BERTH_TEST_STRIDE:-1} > 1))
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# The Debian archive that this machine installs from.
debian_mirror() {
  apt-get download --print-uris make | sed -E "s#^'(.*)/pool/.*#\\1#"
}

# Makes a Python environment in a folder, unless it was already made from these requirements.
require_venv() {
  local folder=$1 requirements=$2
  if ! cmp -s "$requirements" "$folder/requirements.txt"; then
    heading "Installing $requirements into $folder"
    python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$folder/requirements.txt"
  fi
}

# Configures a folder with every part required, so that one that is missing is an error.
# Further arguments go to CMake, and may turn parts off again. Scripts that run at once take turns.
configure() {
  local folder=$1 part options=()
  shift
  for part in OPENMP ONEDNN VULKAN OPENCL IO MPI PROGRAMS EXAMPLES TESTS; do
    options+=("-DBERTH_$part=ON")
  done
  if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja > /dev/null; then
    options+=(-G Ninja)
  fi
  mkdir -p "$folder"
  flock "$folder" cmake -S . -B "$folder" "${options[@]}" "$@" | { grep 'Berth:' || true; }
}

# Builds the named targets in a folder, or all of them. A log gets no line for each file.
build() {
  local folder=$1
  shift
  if [[ -t 1 ]]; then
    flock "$folder" cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}"
  else
    flock "$folder" cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}" |
      { grep -v '^\[' || true; }
  fi
}

# Much of the time goes to drivers' compilers and to page faults, and huge pages shorten both.
run_tests() {
  local folder=$1
  shift
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
}

# Turns on the validation layers, with synchronization checks, for all that this shell runs. Every
# test fails on a message of theirs: see tests/CMakeLists.txt. It needs build/bin/berth.
use_vulkan_validation() {
  require_packages vulkan-validationlayers
  export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
  export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
  VK_LAYER_ENABLES+=:VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
  local loaded
  loaded=$(VK_LOADER_DEBUG=layer build/bin/berth devices 2>&1)
  if ! grep -q 'Insert instance layer.*VK_LAYER_KHRONOS_validation' <<< "$loaded"; then
    echo "error: the Vulkan loader did not load the validation layer" >&2
    return 1
  fi
}
