# shellcheck shell=bash
# Installs packages, which scripts name as Debian does. common.sh sources it. It must run in the bash
# 3.2 of macOS.

# The compiler and libraries, a software driver for each GPU API, a peer, and the data set. Ubuntu has
# Debian's names. "-" is something that needs no package there, and "source" one that has none.
#   Debian                Fedora                        Arch                              Homebrew                  MSYS2
package_table="
  gcc                     gcc                           gcc                               -                         cc
  g++                     gcc-c++                       -                                 -                         -
  libc6-dev               glibc-devel                   -                                 -                         -
  cmake                   cmake                         cmake                             cmake                     cmake
  ninja-build             ninja-build                   ninja                             ninja                     ninja
  python3                 python3                       python                            python3                   python
  libdnnl-dev             onednn-devel                  onednn                            -                         onednn
  zlib1g-dev              zlib-devel                    zlib                              -                         zlib
  libzip-dev              libzip-devel                  libzip                            libzip                    libzip
  libhdf5-dev             hdf5-devel                    hdf5                              -                         -
  libjansson-dev          jansson-devel                 jansson                           jansson                   jansson
  libcmocka-dev           libcmocka-devel               cmocka                            cmocka                    cmocka
  libcsv-dev              source                        source                            libcsv                    source
  libpng-dev              libpng-devel                  libpng                            libpng                    libpng
  libjpeg-dev             libjpeg-turbo-devel           libjpeg-turbo                     jpeg-turbo                libjpeg-turbo
  libgif-dev              giflib-devel                  giflib                            giflib                    giflib
  libwebp-dev             libwebp-devel                 libwebp                           webp                      libwebp
  libexif-dev             libexif-devel                 libexif                           libexif                   libexif
  libopenmpi-dev          -                             openmpi                           -                         -
  openmpi-bin             -                             -                                 -                         -
  libvulkan-dev           vulkan-headers,vulkan-loader  vulkan-headers,vulkan-icd-loader  vulkan-headers,molten-vk  vulkan-headers
  glslang-tools           glslang                       glslang                           glslang                   glslang
  mesa-vulkan-drivers     mesa-vulkan-drivers           vulkan-swrast                     -                         -
  ocl-icd-opencl-dev      opencl-headers                opencl-headers,ocl-icd            opencl-headers            opencl-headers
  pocl-opencl-icd         pocl                          pocl                              -                         -
  libclblast1             clblast                       clblast                           -                         -
  locales-all             glibc-langpack-de             glibc-locales                     -                         -
  dataset-fashion-mnist   source                        source                            source                    source
"
managers="apt dnf pacman brew msys2"

# shellcheck disable=SC2034,SC2207 # The scripts that source this file use it.
build_packages=($(awk '{print $1}' <<< "$package_table"))

# Where what has no package goes. The build looks there.
own_prefix=$PWD/build/dependencies

has_command() {
  command -v "$1" > /dev/null
}

package_manager() {
  if [[ -n ${MINGW_PACKAGE_PREFIX-} ]]; then
    echo msys2
  elif [[ $(uname) == Darwin ]]; then
    echo brew
  elif has_command apt-get && has_command dpkg-query; then
    echo apt
  elif has_command dnf; then
    echo dnf
  elif has_command pacman; then
    echo pacman
  fi
}

is_installed() {
  case $1 in
    apt) [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$2" 2> /dev/null) == installed* ]] ;;
    dnf) rpm --query --whatprovides "$2" > /dev/null 2>&1 ;;
    brew) [[ -e $(brew --prefix)/opt/$2 ]] ;;
    *) pacman --deptest "$2" > /dev/null ;;
  esac
}

# Runs a command as root, or says what to run.
as_root() {
  if ((EUID == 0)); then
    "$@"
  elif has_command sudo; then
    sudo "$@"
  else
    fail "there is no sudo. As root, run: $*"
  fi
}

# Runs apt-get quietly. Scripts that run at once take turns.
apt_get() {
  as_root flock /etc/apt env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y --no-install-recommends "$@" > /dev/null
}

install_with() {
  local manager=$1
  shift
  heading "Installing with $manager: $*"
  case $manager in
    apt)
      ((EUID == 0)) || has_command sudo || fail "there is no sudo. As root, run: apt-get install $*"
      apt_get update
      apt_get install "$@"
      ;;
    dnf) as_root dnf install --assumeyes "$@" ;;
    pacman) as_root pacman --sync --needed --noconfirm "$@" ;;
    brew) brew install "$@" ;;
    msys2) pacman --sync --needed --noconfirm "$@" ;;
  esac
}

# download URL FILE md5|sha256 SUM
download() {
  mkdir -p "${2%/*}"
  curl --fail --location --silent --show-error --output "$2.part" "$1"
  [[ $(cmake -E "$3sum" "$2.part") == "$4 "* ]] || fail "$1 is not the file that was expected"
  mv "$2.part" "$2"
}

install_libcsv_dev() {
  local name=libcsv-3.0.3
  [[ ! -e $own_prefix/lib/libcsv.a ]] || return 0
  heading "Building libcsv, from its makers, into build/dependencies"
  download https://downloads.sourceforge.net/project/libcsv/libcsv/$name/$name.tar.gz \
    "$own_prefix/$name.tar.gz" sha256 d9c0431cb803ceb9896ce74f683e6e5a0954e96ae1d9e4028d6e0f967bebd7e4
  (cd "$own_prefix" && tar -xf $name.tar.gz && mkdir -p include lib && cp $name/csv.h include &&
    cc -O2 -fPIC -c $name/libcsv.c && ar rcs lib/libcsv.a libcsv.o)
}

# The sums are those that Zalando Research publishes.
install_dataset_fashion_mnist() {
  local folder=$own_prefix/share/datasets/fashion-mnist file name
  for file in train-images-idx3:8d4fb7e6c68d591d4c3dfef9ec88bf0d train-labels-idx1:25c81989df183df01b3e8a0aad5dffbe \
    t10k-images-idx3:bef4ecab320f06d8554ea6380940ec79 t10k-labels-idx1:bb300cfdad3c16e7a12a480ee83cd310; do
    name=${file%:*}-ubyte.gz
    [[ ! -e $folder/$name ]] || continue
    heading "Downloading $name of Zalando Research's Fashion-MNIST into build/dependencies"
    download "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/$name" \
      "$folder/$name" md5 "${file#*:}"
  done
}

# Prints what a manager calls one of Debian's packages, or nothing if it is not in the table.
local_names() {
  [[ $1 != apt ]] || { echo "$2" && return; }
  awk -v managers="$managers" -v manager="$1" -v name="$2" '
    BEGIN { for (i = split(managers, all); i > 0; i--) if (all[i] == manager) column = i }
    $1 == name { gsub(",", " ", $column); print $column }' <<< "$package_table"
}

# Installs those of the named packages that are missing, after saying which.
require_packages() {
  local manager package name names missing="" from_source=""
  manager=$(package_manager)
  if [[ -z $manager ]]; then
    echo "Nothing is installed on this system. Berth needs the likes of Debian's $*" >&2
    return
  fi
  [[ $manager != brew ]] || has_command brew || fail "this needs Homebrew: see https://brew.sh"
  for package in "$@"; do
    names=$(local_names "$manager" "$package")
    case $names in
      "") echo "This also needs the likes of Debian's $package" >&2 ;;
      -) ;;
      source) from_source+=" $package" ;;
      *)
        for name in $names; do
          name=${MINGW_PACKAGE_PREFIX:+$MINGW_PACKAGE_PREFIX-}$name
          is_installed "$manager" "$name" || missing+=" $name"
        done
        ;;
    esac
  done
  # shellcheck disable=SC2086 # It is a list of words.
  [[ -z $missing ]] || install_with "$manager" $missing
  for package in $from_source; do
    "install_${package//-/_}"
  done
}
