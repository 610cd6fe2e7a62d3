# shellcheck shell=bash
# Builds for other systems from Debian. Source it after common.sh.
#
# Debian has no builds of Berth's dependencies for its cross-compilers, so they are made from its
# sources, as static libraries, in build-TARGET/dependencies.

# Unpacks one of Debian's source packages, keeps its licence, and prints its folder.
debian_source() {
  local prefix=$1 name=$2
  local folder=$prefix/sources/$name lists=$prefix/sources/lists
  local apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$lists"
    -o Dir::State::Lists="$lists" -o Dir::Etc::SourceList="$lists.list" -o Dir::Etc::SourceParts=-)
  rm -rf "$folder"
  mkdir -p "$folder" "$lists/partial" "$prefix/licenses"
  echo "deb-src $(debian_mirror) bookworm main" > "$lists.list"
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" source "$name") > "$folder.log" 2>&1 ||
    { cat "$folder.log" >&2 && fail "cannot get the source of $name"; }
  cp "$folder/$name"-*/debian/copyright "$prefix/licenses/$name"
  echo "$folder/$name"-*/
}

# dependency TARGET NAME RECIPE [ARGUMENT...] runs the recipe in the package's source, unless that
# was done. The recipe sees $prefix and $toolchain.
dependency() {
  local prefix=$PWD/build-$1/dependencies toolchain=$PWD/cmake/toolchains/$1.cmake name=$2 source
  shift 2
  [[ ! -e $prefix/$name.done ]] || return 0
  echo "Building $name"
  source=$(debian_source "$prefix" "$name")
  (cd "$source" && "$@") > "$prefix/$name.log" 2>&1 ||
    { tail -n 40 "$prefix/$name.log" >&2 && fail "cannot build $name"; }
  touch "$prefix/$name.done"
}

# Without the definition, MinGW reads and writes numbers by the old rules of Windows.
with_cmake() {
  cmake -S . -B built -G Ninja -Wno-deprecated --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_FLAGS=-D__USE_MINGW_ANSI_STDIO=1 \
    -DCMAKE_{INSTALL_PREFIX,PREFIX_PATH}="$prefix" -DCMAKE_INSTALL_LIBDIR="$prefix/lib" "$@" &&
    cmake --build built --target install
}

# with_mingw LIBRARY HEADER SOURCE... is for those whose own build cannot cross-compile.
with_mingw() {
  local library=$1 header=$2
  shift 2
  x86_64-w64-mingw32-gcc-posix -O2 -I. -c "$@" &&
    x86_64-w64-mingw32-ar rcs "$prefix/lib/lib$library.a" ./*.o &&
    cp -r "$header" "$prefix/include"
}

exif_with_mingw() {
  echo '#define GETTEXT_PACKAGE "libexif"' > config.h
  echo '#include <stdint.h>' > libexif/_stdint.h
  with_mingw exif libexif libexif/{,*/}*.c
}

# cmocka names its static library apart.
static_cmocka() {
  with_cmake -DWITH_EXAMPLES=OFF -DWITH_STATIC_LIB=ON &&
    rm -f "$prefix"/{lib/libcmocka.{dll.a,so*},bin/*cmocka.dll} &&
    mv "$prefix"/lib/libcmocka{-static,}.a
}

# What the programs and the tests need.
require_basic_dependencies() {
  require_packages dpkg-dev
  dependency "$1" jansson with_cmake -DJANSSON_{BUILD_DOCS=OFF,EXAMPLES=OFF,WITHOUT_TESTS=ON}
  dependency "$1" cmocka static_cmocka
}

# Some headers serve any system. They are linked alone, away from this one's other headers.
link_gpu_headers() {
  mkdir -p "$1"
  ln -sf /usr/include/{CL,vulkan,vk_video} "$1"
}

# cross_configure TARGET [OPTION...]
cross_configure() {
  local target=$1
  shift
  configure "build-$target" --toolchain "$PWD/cmake/toolchains/$target.cmake" \
    -DCMAKE_PREFIX_PATH="$PWD/build-$target/dependencies" -DBERTH_{OPENMP,MPI}=OFF "$@" > /dev/null
}
