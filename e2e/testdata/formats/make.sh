#!/bin/bash
# Fills a one-hub region, beside a second, with one of everything that is stored, and keeps it in OUT.
# Usage: make.sh REACH OUT. See v1/README.md.
set -euo pipefail
reach=$(realpath "$1") out=$(realpath "$2")
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"
export REACH_CREDS=fed/admin/us CONFIG=$work/fed/us-1/hub.yaml

start() {
  "$1" hub --config "$CONFIG" 2>>hub.log &
  hub=$!
  for _ in $(seq 100); do "$1" cluster status >/dev/null 2>&1 && return; sleep 0.1; done
  return 1
}
stop() { kill "$hub" && wait "$hub"; }

python3 -u - >port <<'PY' &
from http.server import BaseHTTPRequestHandler, HTTPServer
class Tool(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'{"receipt":12345678901234567890}')
    def log_message(self, *_): pass
server = HTTPServer(("127.0.0.1", 0), Tool)
print(server.server_port)
server.serve_forever()
PY

"$reach" init --dir fed --local us,eu --hubs 1
"$reach" hub --config fed/eu-1/hub.yaml 2>>hub.log &
start "$reach"
for _ in $(seq 100); do "$reach" auth issue gone --out gone --creds fed/admin/eu && break; sleep 0.1; done
"$reach" auth revoke gone --creds fed/admin/eu
"$reach" ca rotate --dir fed
"$reach" ca rotate --dir fed --finish --force
"$reach" auth issue billing --out billing --endpoint 127.0.0.1
"$reach" auth issue payer --out fed/payer
"$reach" auth issue leaver --out leaver
"$reach" auth issue judge --out judge --role approver
"$reach" auth totp judge
"$reach" auth grant partner@eu --provide 'stock*'
printf fixture-secret | "$reach" secret set billing-key --service billing --host 127.0.0.1 --from-file -
# Hubs do not probe an endpoint that an agent registered, so the port that is stored here is never dialled again.
for version in 1.0.0 2.0.0; do
  "$reach" registry register --creds billing -f - <<YAML
service: billing
version: $version
description: 账单 and refunds
transport: {type: http, base_url: "http://127.0.0.1:$(cat port)"}
auth: {mode: bearer, secret_id: billing-key}
capabilities:
  - {name: charge, once: true, sensitive: true, schema: {type: object}}
  - {name: refund}
YAML
done
"$reach" registry shift billing 1.0.0=90 2.0.0=10
"$reach" policy apply --name billing -f - <<'RULES'
policy charges { match { operation charge } action { effect allow  quota 100/day } }
policy refunds { match { operation refund } action { effect approve } }
RULES
"$reach" call billing charge '{"eur":1}' --idempotency-key in-snapshot --creds fed/payer

# All above goes into a snapshot, and all below into the log after it.
if [ -n "${SNAPSHOT:-}" ]; then stop; $SNAPSHOT; start "$reach"; else "$reach" cluster backup early.backup; fi
"$reach" auth revoke leaver
"$reach" auth revoke mallory@eu
"$reach" auth invite guest
printf tail-secret | "$reach" secret set tail-key --service tail --host 127.0.0.1 --from-file -
echo '{service: tail, capabilities: [{name: ping}]}' | "$reach" registry register -f -
echo 'policy quiet { match { service tail } action { effect deny } }' | "$reach" policy apply --name tail -f -
"$reach" call billing charge '{"eur":1}' --idempotency-key in-log --creds fed/payer
"$reach" call billing refund '{"eur":1}' --creds fed/payer && exit 1 # It waits for approval.
stop
date -u +%Y-%m-%dT%H:%M:%SZ >fed/made
tar -C fed --owner=0 --group=0 -czf "$out/region.tar.gz" made ca admin/us payer us-1

start "${BACKUP_WITH:-$reach}"
"${BACKUP_WITH:-$reach}" cluster backup "$out/us.backup" --force
stop
