# The kinds of service that both examples extend.
services:
  base:
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: demo}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  hub:
    extends: base
    command: [hub, --config, /var/lib/reach/hub.yaml]
    restart: unless-stopped
    stop_grace_period: 5m30s # drain_timeout, and time to close
    healthcheck: {test: [CMD, reach, probe], interval: 2s, timeout: 5s, start_period: 1m}

  echo:
    extends: base
    entrypoint: [echo]
    restart: unless-stopped
    healthcheck: {test: [CMD, reach, probe, "http://127.0.0.1:9000/"], interval: 2s, timeout: 5s, start_period: 1m}

  reachlet:
    extends: base
    entrypoint: [reachlet]
    command: [start, --config, /etc/reach/reach.yaml]
    restart: unless-stopped
    stop_grace_period: 5m30s
    healthcheck: {test: [CMD, reach, probe, "http://127.0.0.1:7070/readyz"], interval: 2s, timeout: 5s, start_period: 1m}
    ports: ["127.0.0.1:${REACHLET_PORT:-7070}:7070"]
    volumes:
      - echo:/var/lib/reach
      - ./reach.yaml:/etc/reach/reach.yaml:ro,z

  # Gives the reachlet its identity on the first start.
  enrol:
    extends: base
    command: [auth, issue, echo, --out, /federation/echo/creds, --if-missing]
    volumes:
      - admin:/federation/admin
      - echo:/federation/echo

  # The admin of us: docker compose run --rm cli registry list
  cli:
    extends: base
    profiles: [cli]
    environment: {REACH_CREDS: /federation/admin/us}
    volumes: ["admin:/federation/admin"]
