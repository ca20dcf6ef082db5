# /etc/reachlet/reach.yaml. The service can write only under /var/lib/reachlet.
creds: /var/lib/reachlet/creds
local_secret_file: /var/lib/reachlet/local.secret
listen: 127.0.0.1:7070
registry:
  services: []
