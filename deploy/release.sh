#!/usr/bin/env bash
# Builds release archives and their checksums into dist/VERSION, or under $DIST.
set -euo pipefail

if [[ ! ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "usage: $0 vMAJOR.MINOR.PATCH[-SUFFIX] [OS/ARCH...]" >&2
  exit 2
fi
version=$1
platforms=("${@:2}")
if [ $# -eq 1 ]; then
  platforms=({linux,darwin,windows}/{amd64,arm64})
fi

root=$(cd "$(dirname "$0")/.." && pwd)
out=${DIST:-$root/dist}/$version
if [ -e "$out" ]; then
  echo "$out exists and is never overwritten; remove it, or choose another version" >&2
  exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/archives"

# An archive unpacked by root must not belong to whichever user has the builder's id.
if [[ $(tar --version) == *GNU* ]]; then owner=(--owner=0 --group=0); else owner=(--uid 0 --gid 0); fi

for platform in "${platforms[@]}"; do
  os=${platform%/*} arch=${platform#*/}
  name=reach_${version#v}_${os}_$arch
  echo "building $name" >&2
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go -C "$root" build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/agent-reach/reach/internal/version.stamp=$version" \
    -o "$work/$name/" ./cmd/reach ./cmd/reachlet
  cp -R "$root"/{LICENSE,README.md,README.zh-CN.md,CHANGELOG.md,CONTRIBUTING.md,docs} "$work/$name"
  if [ "$os" = linux ]; then
    cp -R "$root/deploy/systemd" "$work/$name"
  fi
  chmod -R a+rX,go-w "$work/$name"
  if [ "$os" = windows ]; then
    (cd "$work" && zip -qrX "archives/$name.zip" "$name")
  else
    COPYFILE_DISABLE=1 tar -C "$work" --numeric-owner "${owner[@]}" -czf "$work/archives/$name.tar.gz" "$name"
  fi
done

if command -v sha256sum >/dev/null; then checksum=(sha256sum); else checksum=(shasum -a 256); fi
(cd "$work/archives" && "${checksum[@]}" reach_* >SHA256SUMS)
mkdir -p "$(dirname "$out")"
mv "$work/archives" "$out"
echo "$out"
