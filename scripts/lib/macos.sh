# shellcheck shell=bash disable=SC2154
# Compiles and links for macOS with Zig's Clang, which brings Apple's headers and a stub of its system
# library. Source it after common.sh and cross.sh.

macos_tools=$PWD/build-macos

# Homebrew's libraries are not at hand, so each is a stub that exports what Debian's build does.
write_stub() {
  local name=$1 symbols
  symbols=$(sed 's/@.*//; s/^/_/' | sort -u | paste -sd ,)
  printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' 'targets: [arm64-macos, x86_64-macos]' \
    "install-name: /usr/local/lib/lib$name.dylib" 'exports:' '  - targets: [arm64-macos, x86_64-macos]' \
    "    symbols: [$symbols]" '...' > "$macos_tools/dependencies/lib/lib$name.tbd"
}

require_macos_dependencies() {
  local prefix=$macos_tools/dependencies library
  require_packages "${build_packages[@]}" llvm python3-venv spirv-cross
  mkdir -p "$macos_tools"
  flock "$macos_tools" bash -euc 'source scripts/lib/common.sh && require_venv "$@"' - \
    "$macos_tools/zig" scripts/lib/zig-requirements.txt
  ln -sf "$macos_tools"/zig/lib/python*/site-packages/ziglang/zig "$macos_tools/zig/bin"
  [[ ! -e $prefix/lib/libiconv.tbd ]] || return 0
  link_gpu_headers "$prefix/include"
  ln -sf /usr/include/{cmocka.h,csv.h,gif_lib.h,jansson{,_config}.h,libexif,png{,conf,libconf}.h,webp} \
    /usr/include/{j{error,morecfg,peglib}.h,*/jconfig.h,z{conf,lib,ip,ipconf}.h} "$prefix/include"
  mkdir -p "$prefix/lib"
  for library in cmocka csv exif gif jansson jpeg png webp webpdemux z zip; do
    nm --dynamic --defined-only --format=just-symbols "$(gcc -print-file-name="lib$library.so")" |
      write_stub "$library"
  done
  printf '%s\n' iconv{,_open,_close} | write_stub iconv
}

# configure_macos arm64|x86_64 [OPTION...]. Zig has no -bundle, so a module is linked as a library.
configure_macos() {
  local processor=$1
  shift
  PATH=$macos_tools/zig/bin:$PATH configure "build-macos/$processor" \
    --toolchain "$PWD/cmake/toolchains/macos.cmake" -DCMAKE_SYSTEM_PROCESSOR="$processor" \
    -DCMAKE_PREFIX_PATH="$macos_tools/dependencies" -DBERTH_{OPENMP,ONEDNN,MPI}=OFF \
    -DCMAKE_{EXE,SHARED}_LINKER_FLAGS="-L$macos_tools/dependencies/lib" \
    -DCMAKE_MODULE_LINKER_FLAGS="-L$macos_tools/dependencies/lib -shared" "$@" > /dev/null
}
