# shellcheck shell=bash
# The compiler and libraries that the packages are made with, whatever this machine has. What they
# build runs on every glibc from OLDEST_GLIBC on.
# shellcheck source=tools/packaging/fetch.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch.sh"

OLDEST_GLIBC=2.28

conda_packages=(
    "sysroot_linux-64=$OLDEST_GLIBC" gcc_impl_linux-64=12 gxx_impl_linux-64=12 patchelf
    libffi=3.4 libunwind=1.8 elfutils json-c ncurses=6 zlib zstd liblzma-devel util-linux
)
# conda-forge lacks these. Debian 12's builds of them use nothing of a newer glibc. The last has
# the texts that their licences refer to.
debian_packages=(libzydis4.0 libzydis-dev libzycore-dev libiberty-dev base-files)

toolchain=$cache/toolchain from_debian=$cache/from-debian
tool_prefix=$toolchain/bin/x86_64-conda-linux-gnu-

fetch_compiler() {
    CONDA_OVERRIDE_GLIBC=$OLDEST_GLIBC conda_environment "$@"
    # This compiler would have every program search the cache for libraries.
    sed -i "s|-rpath $1/lib||" "$1"/lib/gcc/*/*/specs
}

# Fetches what is missing, and sets the variables that compilers and CMake read.
use_toolchain() {
    cached toolchain fetch_compiler "${conda_packages[@]}"
    # The sysroot's own are of Linux 4.18, which lacks syscall user dispatch.
    cached kernel-headers conda_environment --no-deps kernel-headers_linux-64=6.12
    cached from-debian debian_packages bookworm "${debian_packages[@]}"
    unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH PKG_CONFIG_PATH
    export CC=${tool_prefix}gcc CXX=${tool_prefix}g++ PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig
    export C_INCLUDE_PATH=$cache/kernel-headers/x86_64-conda-linux-gnu/sysroot/usr/include
    export CPLUS_INCLUDE_PATH=$C_INCLUDE_PATH
    C_INCLUDE_PATH+=:$from_debian/usr/include:$toolchain/include
}
