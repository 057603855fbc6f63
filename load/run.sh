#!/usr/bin/env bash
# A bounded, headless load test: load/run.sh [CONTROLLER_URL]
# Without a URL it starts a controller of its own. USERS and DURATION set the size.
set -euo pipefail
url=${1:-}
if [[ -z $url ]]; then
  scratch=$(mktemp -d)
  mkfifo "$scratch/in" "$scratch/out"
  linkadapt controller --port 0 --throwaway <"$scratch/in" >"$scratch/out" &
  # The controller ends when its standard input closes.
  exec 3>"$scratch/in" 4<"$scratch/out"
  trap 'exec 3>&-; wait; rm -r "$scratch"' EXIT
  read -r _ _ url <&4
fi
locust --locustfile "$(dirname "$0")/locustfile.py" --headless --only-summary --loglevel WARNING \
  --host "$url" --users "${USERS:-12}" --spawn-rate 100 --run-time "${DURATION:-20s}" --stop-timeout 10
