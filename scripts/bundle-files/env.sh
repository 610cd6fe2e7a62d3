# shellcheck shell=sh
# Source this from the bundle's folder to run bin/berth, bin/berth-bench or a test by hand.

has_library() {
  /sbin/ldconfig -p 2> /dev/null | grep -q "[[:space:]]$1 "
}

use_spare() {
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$1"
}

# Without /proc, as in a bare chroot, the dynamic loader cannot tell where a program is.
export LD_ORIGIN_PATH="$PWD/bin"

# The machine's own GPU loaders and C++ runtime suit its drivers best, so the bundle's are used
# only where the machine has none, or where its own are too old to start Berth.
for spare in "$PWD"/lib/spare/*; do
  has_library "${spare##*/}" || use_spare "$spare"
done
if ! bin/berth --version > /dev/null 2>&1; then
  for spare in "$PWD"/lib/spare/*; do
    use_spare "$spare"
  done
fi

# Containers often have NVIDIA's libraries without the files that tell the loaders of them.
if has_library libnvidia-opencl.so.1 && ! grep -qs nvidia /etc/OpenCL/vendors/*; then
  mkdir -p drivers/opencl
  cp /etc/OpenCL/vendors/*.icd drivers/opencl 2> /dev/null
  echo libnvidia-opencl.so.1 > drivers/opencl/nvidia.icd
  export OCL_ICD_VENDORS="${OCL_ICD_VENDORS:-$PWD/drivers/opencl}"
fi
if has_library libGLX_nvidia.so.0 &&
  ! grep -qs nvidia /etc/vulkan/icd.d/* /usr/share/vulkan/icd.d/*; then
  mkdir -p drivers/vulkan/icd.d
  echo '{"file_format_version": "1.0.0",
         "ICD": {"library_path": "libGLX_nvidia.so.0", "api_version": "1.1.0"}}' \
    > drivers/vulkan/icd.d/nvidia.json
  export XDG_DATA_DIRS="${XDG_DATA_DIRS:-/usr/local/share:/usr/share}:$PWD/drivers"
fi
