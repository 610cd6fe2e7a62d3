# shellcheck shell=bash disable=SC2154
# Builds for Windows with MinGW, into build-windows/. Source it after common.sh and cross.sh.

windows_prefix=$PWD/build-windows/dependencies
onednn_version=2023.2.0 # oneDNN 3.2: the last that Intel built without its own runtimes.

# Intel's build imports Microsoft's OpenMP. It is given Berth's stand-in for that, under a name of the
# same length, and so becomes a oneDNN that starts no threads.
require_onednn() {
  local prefix=$windows_prefix work=$windows_prefix/sources/onednn wheel
  [[ ! -e $prefix/onednn.done ]] || return 0
  echo "Fetching oneDNN"
  python3 -m venv "$work"
  "$work/bin/pip" download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --platform win_amd64 --dest "$work" onednn-{,devel-}cpu-vcomp=="$onednn_version"
  for wheel in "$work"/*.whl; do
    unzip -qo "$wheel" -d "$work"
  done
  local library=$prefix/runtime/berthdnnl.dll files
  files=$(echo "$work"/onednn_cpu*.data/data/Library)
  mkdir -p "$prefix/runtime"
  rm -f "$library"
  osslsigncode remove-signature -in "$files/bin/dnnl.dll" -out "$library" > /dev/null
  LC_ALL=C sed -i 's/VCOMP140\.DLL/berthomp.dll/' "$library"
  x86_64-w64-mingw32-gcc-posix -O2 -Wall -Wextra -Werror -shared -static -s cmake/windows/serial_openmp.c \
    -o "$prefix/runtime/berthomp.dll"
  gendef - "$library" 2> /dev/null | grep -v '^LIBRARY' > "$work/dnnl.def"
  x86_64-w64-mingw32-dlltool --input-def "$work/dnnl.def" --dllname "${library##*/}" \
    --output-lib "$prefix/lib/libdnnl.dll.a"
  cp -r "$work"/onednn_devel*.data/data/Library/include/oneapi "$prefix/include"
  sed -i 's/RUNTIME DNNL_RUNTIME_OMP/RUNTIME DNNL_RUNTIME_SEQ/' "$prefix/include/oneapi/dnnl/dnnl_config.h"
  {
    echo "berthdnnl.dll is Intel's dnnl.dll, with the name of one imported DLL changed and its signature removed."
    cat "$files"/share/doc/onednn/{LICENSE,THIRD-PARTY-PROGRAMS}
  } > "$prefix/licenses/onednn"
  touch "$prefix/onednn.done"
}

require_windows_dependencies() {
  require_packages "${build_packages[@]}" g++-mingw-w64-x86-64-posix mingw-w64-tools nasm \
    osslsigncode python3-venv unzip zip
  link_gpu_headers "$windows_prefix/include"
  require_basic_dependencies windows
  dependency windows zlib with_mingw z zlib.h {adler32,compress,crc32,deflate,trees,uncompr,zutil}.c \
    gz{close,lib,read,write}.c inf{back,fast,late,trees}.c
  cp "$windows_prefix"/sources/zlib/zlib-*/zconf.h "$windows_prefix/include"
  dependency windows libzip with_cmake -DBUILD_{SHARED_LIBS,TOOLS,REGRESS,EXAMPLES,DOC}=OFF \
    -DENABLE_{GNUTLS,MBEDTLS,OPENSSL,WINDOWS_CRYPTO,BZIP2,LZMA}=OFF
  dependency windows libpng1.6 with_cmake -DPNG_{SHARED,EXECUTABLES,TESTS}=OFF
  dependency windows libjpeg-turbo with_cmake -D{ENABLE_SHARED,WITH_TURBOJPEG}=OFF -DREQUIRE_SIMD=ON
  dependency windows libwebp with_cmake \
    -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,LIBWEBPMUX,WEBPMUX,EXTRAS}=OFF
  dependency windows libcsv with_mingw csv csv.h libcsv.c
  dependency windows giflib with_mingw gif gif_lib.h {dgif_lib,gif_err,gifalloc,openbsd-reallocarray}.c
  dependency windows libexif exif_with_mingw
  require_onednn
  cp /usr/share/doc/mingw-w64-common/copyright "$windows_prefix/licenses/mingw-w64"
  cp /usr/share/doc/gcc-mingw-w64-base/copyright "$windows_prefix/licenses/gcc"
  cp /usr/share/common-licenses/{GPL-3,LGPL-2.1} "$windows_prefix/licenses"
}

# Further arguments go to CMake.
configure_windows() {
  require_windows_dependencies
  cross_configure windows "$@"
  mkdir -p build-windows/bin
  cp -u "$windows_prefix"/runtime/*.dll build-windows/bin
}
