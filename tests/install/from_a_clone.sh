#!/bin/bash
# A clone builds without warnings, with clang and Debian's hardening flags. Its installed tree, moved,
# and its package both serve an unprivileged user once the sources and the build are gone.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"
for tool in git pkg-config cpack dpkg-buildflags dpkg-shlibdeps file; do need $tool; done
LIMIT=500
umask 022
chmod 755 "$T"

# Of the working tree, so that the test sees what is about to be committed.
clone() {
    local git=(git --git-dir=origin --work-tree="$SOURCE" -c user.name=test -c user.email=test@localhost)
    local -x GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE # as set for a hook
    git init --quiet --bare origin
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --message=all
    git clone --quiet "file://$T/origin" clone
}

build() {
    local -x DEB_BUILD_MAINT_OPTIONS=hardening=+all
    run_natively CC="$(command -v clang || echo cc)" LDFLAGS="$(dpkg-buildflags --get LDFLAGS)" \
        CFLAGS="$(dpkg-buildflags --get CFLAGS) $(dpkg-buildflags --get CPPFLAGS)" \
        cmake -S clone -B build -DBUILD_TESTING=OFF -DBARROW_WERROR=ON
    expect "what only tests need" "" "$(awk '/CMOCKA|FUSE|CMAKE_CXX_COMPILER/' build/CMakeCache.txt)"
    run_natively cmake --build build --parallel "$(nproc)"
    expect_silence "the build"

    # Those flags must not reach the code behind the gate.
    mkdir -p build/tests/structure
    find "$T/build/CMakeFiles/barrow_gate.dir" -name '*.o' >build/tests/structure/gate_objects
    run_natively BUILD=build bash "$SOURCE/tests/structure/gate_code_stands_alone.sh"
}

as_user() {
    local become=()
    ((EUID != 0)) || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    run_natively "${become[@]}" env "$@"
}

# check_tree PREFIX
check_tree() {
    local file library
    for file in include/barrow.h share/man/man{1/barrow.1,3/barrow.3,7/barrow.7} \
        share/{barrow/barrow-gdb.py,bash-completion/completions/barrow,doc/barrow/copyright}; do
        as_user test -s "$1/$file" -a -r "$1/$file"
    done

    local -x PKG_CONFIG_PATH
    PKG_CONFIG_PATH=$(find "$1" -name pkgconfig)
    as_user "$1/bin/barrow" --version
    expect version "barrow $(pkg-config --modversion barrow)" "$(<out)"
    as_user "$1/bin/barrow" doctor

    install -m 666 /dev/null log # sort closes stderr before it exits
    as_user "$1/bin/barrow" run --debug summary --log log -- sort -n --parallel=4 -S 64M numbers
    expect "state of sort" active "$(summary_field state log)"
    seq 300000 | cmp -s - out || fail "sort's output is wrong"

    library=$(pkg-config --variable=preload barrow)
    # shellcheck disable=SC2046 # a list of options
    cc ask.c $(pkg-config --cflags --libs barrow) -o ask
    as_user LD_PRELOAD="$library" ./ask
}

clone
build
run_natively BUILD=build clone/tools/quickstart
expect_match "the demonstration" 'Waking another thread .* us .* us' "$(<out)"

run_natively cmake --install build --prefix first
run_natively cpack -G DEB --config build/CPackConfig.cmake -B package
mv package/barrow_*_amd64.deb barrow.deb
rm -rf origin clone build package
mv first moved

depends=$(dpkg-deb --field barrow.deb Depends)
for package in libc6 libzydis libffi libunwind; do
    expect_match "what the package depends on" "(^|, )$package" "$depends"
done
dpkg-deb --extract barrow.deb root

seq 300000 | tac >numbers
printf '#include <barrow.h>\nint main(void) { return !barrow_active(); }\n' >ask.c
check_tree "$T/moved"
check_tree "$T/root/usr"
