# shellcheck shell=bash
# Shared by the checks in this folder. Each runs from the top of the tree, in a folder of its own.
set -euo pipefail

export PERFIDY=${PERFIDY:-$PWD/build/perfidy}
work=$(mktemp -d)
campaign=$work/campaign

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

status() { # JQ-FILTER
	"$PERFIDY" status --json "$campaign" | jq -r "$1"
}

await() { # SECONDS WHAT COMMAND...: repeat the command until it succeeds
	local deadline=$((SECONDS + $1)) what=$2
	shift 2
	until "$@"; do
		((SECONDS < deadline)) || fail "timed out waiting for $what"
		sleep 0.2
	done
}

holds() { # JQ-CONDITION, on the campaign's status
	[[ -f $campaign/campaign.json && $(status "$1") == true ]]
}

descendants() { # PID
	local child
	for child in $(pgrep -P "$1"); do
		echo "$child"
		descendants "$child"
	done
}

all_gone() { # PID...: a zombie counts as gone, as it only waits for init
	! ps -o stat= -p "$(IFS=, && echo "$*")" | grep -qv '^Z'
}

fuzz() { # FLAG...: run a campaign to its end; a finding is no failure
	"$PERFIDY" fuzz "$@" || (($? == 1))
}
