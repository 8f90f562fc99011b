#!/usr/bin/env bash
# Stores an XML document in a topic, and reads it back as JSON lines through a built-in
# SmartModule, and then through a new one in Go as well.
# It needs go and leat on PATH, as `make demo` arranges.
set -euo pipefail

if ! command -v leat >/dev/null; then
	echo "demo: leat is not on PATH; run 'make demo'" >&2
	exit 1
fi

work=$(mktemp -d)

# The demo has a cluster of its own, and must not touch yours.
export LEAT_HOME="$work/home"
unset LEAT_CLUSTER

clean_up() {
	leat cluster delete --force 2>/dev/null || echo "demo: could not delete the cluster in $LEAT_HOME" >&2
	rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT PIPE TERM

show_and_run() {
	printf '\n$ %s\n' "$*"
	"$@" 2>&1
}

cp "$(dirname "$0")/smartmodules/xml/stations.xml" "$(dirname "$0")/transforms.yaml" "$work"
cd "$work"

show_and_run leat cluster start --port 0
show_and_run leat topic create bikes
show_and_run leat produce bikes -f stations.xml --raw
show_and_run leat consume bikes -B -d --smartmodule xml-to-json -e split=BikePointOccupancy

show_and_run leat sm new shout --lang go --kind map
show_and_run leat sm load --package-path shout
show_and_run cat transforms.yaml
show_and_run leat consume bikes -B -d --transforms transforms.yaml
