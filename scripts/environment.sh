# Sourced by the other scripts: makes the virtual environment, and installs the locked versions when they change.

root=$(CDPATH= cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Mapping Workbench needs Python 3.11 or newer. Install it, or set PYTHON to its path." >&2
    return 1
}

make_environment() {
    if [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv "$venv"
    fi
}

# Usage: install_requirements FILE...
install_requirements() {
    make_environment
    for file in "$@"; do
        wanted=$(cat "$root/$file" "$root/requirements.lock")
        if [ "$wanted" != "$(cat "$venv/$file" 2>/dev/null)" ]; then
            echo "Installing $file into $venv. This takes a minute or two, once." >&2
            "$venv/bin/python" -m pip install --quiet --quiet --disable-pip-version-check \
                --requirement "$root/$file" --constraint "$root/requirements.lock"
            printf '%s\n' "$wanted" >"$venv/$file"
        fi
    done
}
