# shellcheck shell=bash
# What the scripts share: installing packages, and building. Source it from the top folder.

source scripts/lib/packages.sh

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

core_count() {
  nproc 2> /dev/null || getconf _NPROCESSORS_ONLN
}

# Runs a command that works in a folder. Scripts that run at once take turns, but macOS has no flock.
in_turn() {
  if has_command flock && [[ -z ${MSYSTEM-} ]]; then flock "$@"; else "${@:2}"; fi
}

# Configures a folder with every part required that has its packages on this system, so that one that
# is missing is an error. Further arguments go to CMake, and may turn parts off again.
configure() {
  local folder=$1 part options=(-DCMAKE_PREFIX_PATH="$own_prefix") parts="OPENMP ONEDNN MPI"
  shift
  case $(package_manager) in
    dnf | msys2) parts="OPENMP ONEDNN" ;;
    brew)
      parts=""
      options=(-DBERTH_{OPENMP,ONEDNN,MPI}"=OFF" -DCMAKE_PREFIX_PATH="$own_prefix;$(brew --prefix)")
      ;;
  esac
  for part in $parts VULKAN OPENCL IO PROGRAMS EXAMPLES TESTS; do
    options+=("-DBERTH_$part=ON")
  done
  if [[ ! -e $folder/CMakeCache.txt ]] && has_command ninja; then
    options+=(-G Ninja)
  fi
  mkdir -p "$folder"
  in_turn "$folder" cmake -S . -B "$folder" "${options[@]}" "$@" | { grep 'Berth:' || true; }
}

# Builds the named targets in a folder, or all of them. A log gets no line for each file.
build() {
  local folder=$1
  shift
  if [[ -t 1 ]]; then
    in_turn "$folder" cmake --build "$folder" --parallel "$(core_count)" --target "${@:-all}"
  else
    in_turn "$folder" cmake --build "$folder" --parallel "$(core_count)" --target "${@:-all}" |
      { grep -v '^\[' || true; }
  fi
}

# Installs what an archive has of a build: not the static libraries, whose own needs it lacks.
install_shared() {
  cmake --install "$1" --prefix "$2" --component berth > /dev/null
  rm -rf "$2"/lib/{libberth{,-io}.a,pkgconfig,cmake/berth/*_static.*} "$2/share/doc"
}

# Much of the time goes to drivers' compilers and to page faults, and huge pages shorten both.
run_tests() {
  local folder=$1
  shift
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 ctest --test-dir "$folder" --parallel "$(core_count)" --output-on-failure --no-tests=error "$@"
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
