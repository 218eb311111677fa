# shellcheck shell=bash
# Shared by the scripts beside it: installs system packages with apt or Homebrew.

apt_packages=()
brew_packages=()

# need APT_NAME BREW_NAME: notes a package for install_needed.
need() {
  apt_packages+=("$1")
  brew_packages+=("$2")
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian starts a server as soon as it is installed, unless policy-rc.d forbids it.
apt_install_without_starting() {
  local policy=/usr/sbin/policy-rc.d status=0 ours=
  as_root apt-get update -qq
  if [ ! -e "$policy" ]; then
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
    ours=yes
    trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
  fi
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null || status=$?
  if [ -n "$ours" ]; then
    as_root rm -f "$policy"
    trap - EXIT
  fi
  return "$status"
}

install_needed() {
  [ "${#apt_packages[@]}" -gt 0 ] || return 0
  if command -v apt-get >/dev/null; then
    echo "Installing with apt: ${apt_packages[*]}" >&2
    apt_install_without_starting "${apt_packages[@]}"
  elif command -v brew >/dev/null; then
    echo "Installing with Homebrew: ${brew_packages[*]}" >&2
    brew install "${brew_packages[@]}"
  else
    echo "Install these packages, then run this again: ${apt_packages[*]}" >&2
    return 1
  fi
  apt_packages=()
  brew_packages=()
}

# Installs the packages of package.json, unless they are up to date.
install_web_modules() {
  if [ ! node_modules/.package-lock.json -nt package-lock.json ]; then
    echo "Installing the npm packages of package.json" >&2
    npm ci --ignore-scripts --loglevel=error >&2
  fi
}

# Installs Node and the packages of package.json, for the linters and tests that run on it.
install_node_tools() {
  command -v npm >/dev/null || need npm node
  install_needed
  if ! node -e 'process.exit(URL.parse ? 0 : 1)'; then
    echo "This needs Node 20.18 or later, and found $(node --version)" >&2
    return 1
  fi
  install_web_modules
}

# Puts cargo-deny on PATH. Debian has no package of it, and compiling it takes minutes, so a
# ready-made build comes first.
install_cargo_deny() {
  local version=0.19.0
  local prefix=$PWD/target/tools/cargo-deny-$version
  PATH=$prefix/bin:$PATH
  ! command -v cargo-deny >/dev/null || return 0
  echo "Installing cargo-deny" >&2
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "cargo-deny=$version"
  elif command -v brew >/dev/null; then
    brew install cargo-deny
  else
    cargo install --locked --root "$prefix" --version "$version" cargo-deny
  fi
}
