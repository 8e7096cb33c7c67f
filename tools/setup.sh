# Sourced from the repository's root by the scripts that build. It installs the Debian packages that
# are missing: on the system if it may, and otherwise under build-deps/. Elsewhere, install the
# equivalents of tools/debian-packages.txt yourself.

deps=$PWD/build-deps
unpacked=$deps/root

# Makes sure of Debian packages.
need_packages() {
    command -v dpkg-query >/dev/null || return 0
    missing=
    for package; do
        dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            [ -e "$deps/have/$package" ] || missing="$missing $package"
    done
    if [ -n "$missing" ]; then
        echo "Installing$missing" >&2
        if [ "$(id -u)" = 0 ]; then
            install_packages env $missing
        elif sudo -n true 2>/dev/null; then
            install_packages sudo $missing
        else
            unpack_packages $missing
        fi
    fi
    [ ! -d "$unpacked" ] || use_unpacked
}

install_packages() {
    as_root=$1
    shift
    $as_root apt-get update -qq
    $as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

unpack_packages() {
    mkdir -p "$deps/lists/partial" "$deps/cache/archives/partial" "$deps/have" "$unpacked"
    own_apt() {
        apt-get -qq -o Dir::State::Lists="$deps/lists" -o Dir::Cache="$deps/cache" \
            -o Debug::NoLocking=1 "$@"
    }
    own_apt update
    own_apt install --download-only --no-install-recommends "$@"
    for archive in "$deps"/cache/archives/*.deb; do
        dpkg-deb --extract "$archive" "$unpacked"
        rm "$archive"
    done
    # A -dev package's link may name a library that the system has, or one that was unpacked.
    find "$unpacked" -xtype l | while read -r link; do
        target=$(readlink "$link")
        case $target in /*) ;; *) target=$(dirname "${link#"$unpacked"}")/$target ;; esac
        [ ! -e "$unpacked$target" ] || target=$unpacked$target
        ln -sfn "$target" "$link"
    done
    # So do the C library's linker scripts, and the first line of meson names an installed Python.
    for script in "$unpacked"/usr/lib/*/lib[cm].so "$unpacked"/usr/lib/*/libm.a; do
        [ ! -f "$script" ] || sed -i -E 's# /(usr/)?lib/[^/]*/# #g' "$script"
    done
    if [ -f "$unpacked/usr/bin/meson" ]; then
        printf '#!/bin/sh\nPYTHONPATH="%s" exec python3 -m mesonbuild.mesonmain "$@"\n' \
            "$unpacked/usr/lib/python3/dist-packages" >"$unpacked/usr/bin/meson"
    fi
    [ ! -e "$unpacked/usr/bin/gcc" ] || ln -sf gcc "$unpacked/usr/bin/cc"
    for package; do touch "$deps/have/$package"; done
}

use_unpacked() {
    arch=$(uname -m)-linux-gnu
    libraries=$unpacked/usr/lib/$arch:$unpacked/lib/$arch
    export PATH="$PATH:$unpacked/usr/bin"
    export CPATH="$unpacked/usr/include:$unpacked/usr/include/$arch${CPATH:+:$CPATH}"
    export LIBRARY_PATH="$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}"
    export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    export PKG_CONFIG_PATH="$unpacked/usr/lib/$arch/pkgconfig:$unpacked/usr/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
}

# python_environment FOLDER PIP_ARGUMENTS...: makes a virtual environment and installs into it.
python_environment() {
    folder=$1
    shift
    if [ ! -x "$folder/bin/pip" ] && ! python3 -m venv "$folder" >/dev/null 2>&1; then
        # Without python3-venv on the system, pip installs itself from its unpacked wheel.
        python3 -m venv --without-pip "$folder"
        wheel=$(echo "$unpacked"/usr/share/python-wheels/pip-*.whl)
        "$folder/bin/python" "$wheel/pip" install --quiet --no-index "$wheel"
    fi
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# build FOLDER MESON_OPTIONS...: configures a build folder with those options, and builds it.
build() {
    folder=$1
    shift
    if [ ! -f "$folder/build.ninja" ]; then
        meson setup "$folder" "$@" >"$folder.log" 2>&1 || { cat "$folder.log"; return 1; }
        rm "$folder.log"
    elif [ $# -gt 0 ]; then
        meson configure "$folder" "$@" >/dev/null
    fi
    echo "Building in $folder/" >&2
    ninja -C "$folder" --quiet
}

# use_build FOLDER: points the shell, Python and pkg-config at what is built there.
use_build() {
    export PATH="$PWD/$1/bindings/cli:$PATH"
    export ICEFOLD_LIBRARY="$PWD/$1/lib/libicefold.so"
    export PYTHONPATH="$PWD/bindings/python"
    export PKG_CONFIG_PATH="$PWD/$1/meson-uninstalled${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
    export LD_LIBRARY_PATH="$PWD/$1/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

need_packages $(cat tools/debian-packages.txt)
