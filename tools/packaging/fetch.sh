# shellcheck shell=bash
# Sourced by tools/package and the scripts of tests/systems. It fetches Debian's and conda-forge's
# packages into folders of a cache, and installs nothing on this machine. The cache may be deleted.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/barrow/systems

# The exit status of a script that could not get what it needs, as opposed to one that failed.
UNAVAILABLE=77

unavailable() {
    echo "${0##*/}: $*" >&2
    exit $UNAVAILABLE
}

# cached NAME FILL [ARGUMENT...]: runs `FILL $cache/NAME ARGUMENT...`, unless an earlier run with the
# same arguments succeeded. FILL's output is shown only if it fails.
cached() {
    local folder=$cache/$1 lock status
    mkdir -p "$cache"
    exec {lock}>"$folder.lock"
    flock "$lock"
    if [[ ! -d $folder || $(cat "$folder.done" 2>/dev/null) != "${*:2}" ]]; then
        echo "${0##*/}: fetching $1" >&2
        rm -rf --one-file-system "$folder" "$folder.done"
        # In the background, because a condition would switch `set -e` off inside FILL.
        (set -e && "$2" "$folder" "${@:3}") >"$folder.log" 2>&1 </dev/null &
        wait $! && status=0 || status=$?
        if ((status)); then
            tail -n 5 "$folder.log" >&2
            unavailable "cannot fetch $1; the whole output is in $folder.log"
        fi
        echo "${*:2}" >"$folder.done"
    fi
    exec {lock}>&-
}

# conda_environment FOLDER [OPTION...] PACKAGE...
conda_environment() {
    command -v micromamba || { echo "micromamba, conda-forge's installer, is missing" && return 1; }
    micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# The mirror that this machine's apt uses, if it is Debian's.
debian_mirror() {
    local mirror
    # shellcheck disable=SC2016 # apt's own syntax
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "${mirror:-http://deb.debian.org/debian}"
}

# debian_lists RELEASE: makes the current folder the home of an apt that knows only RELEASE, and
# sets `private_apt` to its options.
debian_lists() {
    local keys=/usr/share/keyrings/debian-archive-keyring.gpg
    mkdir -p lists/partial
    echo "deb [signed-by=$keys] $(debian_mirror) $1 main" >sources.list
    private_apt=(-o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::Cache="$PWD" -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null
        -o APT::Sandbox::User="$(id -un)" -o APT::Architecture=amd64 -o APT::Architectures=amd64
        -o Acquire::Languages=none)
    apt-get -qq "${private_apt[@]}" update --error-on=any
}

# debian_unpack FOLDER PACKAGE...: after debian_lists. FOLDER/packages lists their versions.
debian_unpack() {
    local package
    apt-get -qq "${private_apt[@]}" download "${@:2}"
    for package in *.deb; do
        dpkg-deb --extract "$package" "$1"
        dpkg-deb --show "$package" >>"$1/packages"
    done
}

# debian_packages FOLDER RELEASE PACKAGE...: their files, without what they depend on.
debian_packages() {
    mkdir -p "$1/apt" && cd "$1/apt" || return
    debian_lists "$2"
    debian_unpack "$1" "${@:3}"
    rm -r "$1/apt"
}
