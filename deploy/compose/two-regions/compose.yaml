# Two regions of three hubs. The echo tool is in eu, so a call from us crosses regions.
#   docker compose up --wait
#   docker compose run --rm cli call echo say '{"text":"hello"}'
name: reach-two-regions

x-hub: &hub
  extends: {file: ../services.yaml, service: hub}
  depends_on: {init: {condition: service_completed_successfully}}

services:
  # Makes the keys on the first start. No other service sees the root key.
  init:
    extends: {file: ../services.yaml, service: base}
    command: [init, --dir, /federation, --region, "us=us-1,us-2,us-3", --region, "eu=eu-1,eu-2,eu-3", --if-missing]
    network_mode: none
    volumes:
      - federation:/federation
      - admin:/federation/admin
      - us-1:/federation/us-1
      - us-2:/federation/us-2
      - us-3:/federation/us-3
      - eu-1:/federation/eu-1
      - eu-2:/federation/eu-2
      - eu-3:/federation/eu-3

  us-1: {<<: *hub, volumes: ["us-1:/var/lib/reach"], ports: ["127.0.0.1:${REACH_PORT:-8080}:8080"]}
  us-2: {<<: *hub, volumes: ["us-2:/var/lib/reach"]}
  us-3: {<<: *hub, volumes: ["us-3:/var/lib/reach"]}
  eu-1: {<<: *hub, volumes: ["eu-1:/var/lib/reach"]}
  eu-2: {<<: *hub, volumes: ["eu-2:/var/lib/reach"]}
  eu-3: {<<: *hub, volumes: ["eu-3:/var/lib/reach"]}

  enrol:
    extends: {file: ../services.yaml, service: enrol}
    depends_on:
      eu-1: {condition: service_healthy}
      eu-2: {condition: service_healthy}
      eu-3: {condition: service_healthy}
    environment: {REACH_CREDS: /federation/admin/eu}

  echo:
    extends: {file: ../services.yaml, service: echo}

  reachlet:
    extends: {file: ../services.yaml, service: reachlet}
    depends_on:
      echo: {condition: service_healthy}
      enrol: {condition: service_completed_successfully}

  cli:
    extends: {file: ../services.yaml, service: cli}

volumes: {federation: {}, admin: {}, echo: {}, us-1: {}, us-2: {}, us-3: {}, eu-1: {}, eu-2: {}, eu-3: {}}
