# The reachlet of both examples. It provides the echo tool, and lends its identity to local callers.
creds: /var/lib/reach/creds
local_secret_file: /var/lib/reach/local.secret
listen: 0.0.0.0:7070
allowed_hosts: [reachlet]
registry:
  services:
    - name: echo
      description: Answers with what it is sent
      base_url: http://echo:9000
      acl: [admin@us, echo]
      capabilities: [{operation: say, idempotent: true}]
