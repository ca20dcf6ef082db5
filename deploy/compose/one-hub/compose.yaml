# One hub, and an echo tool behind a reachlet.
#   docker compose up --wait
#   docker compose run --rm cli call echo say '{"text":"hello"}'
name: reach-one-hub

services:
  # Makes the keys on the first start. No other service sees the root key.
  init:
    extends: {file: ../services.yaml, service: base}
    command: [init, --dir, /federation, --region, us=us-1, --if-missing]
    network_mode: none
    volumes:
      - federation:/federation
      - admin:/federation/admin
      - us-1:/federation/us-1

  us-1:
    extends: {file: ../services.yaml, service: hub}
    depends_on: {init: {condition: service_completed_successfully}}
    ports: ["127.0.0.1:${REACH_PORT:-8080}:8080"]
    volumes: ["us-1:/var/lib/reach"]

  enrol:
    extends: {file: ../services.yaml, service: enrol}
    depends_on: {us-1: {condition: service_healthy}}
    environment: {REACH_CREDS: /federation/admin/us}

  echo:
    extends: {file: ../services.yaml, service: echo}

  reachlet:
    extends: {file: ../services.yaml, service: reachlet}
    depends_on:
      echo: {condition: service_healthy}
      enrol: {condition: service_completed_successfully}

  cli:
    extends: {file: ../services.yaml, service: cli}

volumes: {federation: {}, admin: {}, echo: {}, us-1: {}}
