#!/bin/bash
# In a container, a stripped program's debug file is found in the container's own folders: live, and
# with --root for a core.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
need objcopy
need gcore
need_right_to_attach
contained=(unshare --map-root-user --mount --pid --fork --kill-child)
"${contained[@]}" true 2>/dev/null || skip "cannot make namespaces here"

id=$(readelf -n "$SCENES/scene" | sed -n 's/.*Build ID: //p')
mkdir -p root/{app,proc,dev,usr,build}
objcopy --only-keep-debug "$SCENES/scene" scene.debug
objcopy --strip-all --add-gnu-debuglink=scene.debug "$SCENES/scene" root/app/scene
cp -P "$LIBRARY" root/app
for folder in lib lib64 bin sbin; do ln -s "usr/$folder" "root/$folder"; done
[[ -L /lib && -d /usr/lib/debug ]] || skip "needs a merged /usr that has lib/debug"

# start_contained pivot_root|chroot PRELOAD: with the folder "debug" as its /usr/lib/debug.
start_contained() {
    # shellcheck disable=SC2016 # the inner shell's arguments
    start_ready "${contained[@]}" sh -ec '
        mount --bind root root
        for folder in usr proc dev; do mount --rbind /$folder root/$folder; done
        mount -t proc proc root/proc
        mount --bind debug root/usr/lib/debug
        cd root
        [ "$1" = chroot ] || /usr/sbin/pivot_root . build
        exec /usr/sbin/chroot . env LD_PRELOAD="$2" /app/scene deadlock' - "$@"
    read -r inside _ <"/proc/$PID/task/$PID/children" || true
}

has_source() {
    barrow dump --json "$@"
    holds 'sum(g["count"] for g in j["groups"] if "take_both (scene.c" in str(g["stack"])) == 2'
}

mkdir -p "debug/.build-id/${id:0:2}"
cp scene.debug "debug/.build-id/${id:0:2}/${id:2}.debug"
for preload in "" /app/libbarrow.so; do
    start_contained pivot_root "$preload"
    has_source "$inside"
    holds "j['state'] == '$([[ $preload ]] && echo active || echo native)'"
    # The core has our ids for the threads, and their memory has the container's.
    PID=$inside save_core
    has_source --root "/proc/$inside/root" core
    barrow why --root "/proc/$inside/root" core
    shows '[Dd]eadlock'
done

rm -r debug/.build-id
cp scene.debug root/app
for way in pivot_root chroot; do
    start_contained "$way" ""
    has_source "$inside"
done
