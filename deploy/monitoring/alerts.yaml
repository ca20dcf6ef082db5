# Prometheus alert rules for Agent-Reach. docs/monitoring.md explains them, and alerts_test.yaml fires each.
groups:
  - name: reach-hubs
    rules:
      - alert: ReachHubDown
        expr: up{job=~".*reach.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Hub {{ $labels.instance }} does not answer scrapes'
          runbook_url: docs/runbook.md#replace-a-machine

      - alert: ReachHubUnready
        expr: reach_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Hub {{ $labels.instance }} takes no clients; its /readyz says why'
          runbook_url: docs/troubleshooting.md#messages

      - alert: ReachAuditCannotWrite
        expr: reach_audit_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Hub {{ $labels.instance }} cannot write its audit log, so it refuses calls'
          runbook_url: docs/runbook.md#full-disk

      - alert: ReachDiskLow
        expr: reach_disk_free_bytes < 1024 ^ 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Hub {{ $labels.instance }} has under 1 GiB of disk left, and refuses calls under 256 MiB'
          runbook_url: docs/runbook.md#full-disk

      - alert: ReachCertificateExpiring
        expr: reach_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.certificate }} certificate of hub {{ $labels.instance }} ends within 14 days'
          runbook_url: docs/runbook.md#expiring-certificates

      - alert: ReachSpansLost
        expr: sum by (job, instance) (rate(reach_spans_total{outcome!="sent"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Hub {{ $labels.instance }} is losing spans'
          runbook_url: docs/monitoring.md#when-the-receiver-is-slow

  - name: reach-raft
    rules:
      - alert: ReachNoLeader
        expr: max by (region) (reach_raft_has_leader * on (job, instance) group_left (region) reach_hub_info) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Region {{ $labels.region }} has no leader, so its writes fail'
          runbook_url: docs/runbook.md#recover-from-lost-quorum

      - alert: ReachFrequentElections
        expr: max by (region) (delta(reach_raft_term[15m]) * on (job, instance) group_left (region) reach_hub_info) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Region {{ $labels.region }} keeps electing leaders; check its network and disks, or raise election_timeout'
          runbook_url: docs/configuration.md#hubyaml

      - alert: ReachHubBehind
        expr: |
          (reach_raft_applied_index * on (job, instance) group_left (region) reach_hub_info)
            < on (region) group_left max by (region) (reach_raft_applied_index * on (job, instance) group_left (region) reach_hub_info)
          and on (job, instance) changes(reach_raft_applied_index[5m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Hub {{ $labels.instance }} has stopped applying its region's log"
          runbook_url: docs/runbook.md#replace-a-dead-disk

  - name: reach-federation
    rules:
      - alert: ReachRegionUnreachable
        expr: max by (job, instance, region) (reach_peer_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Hub {{ $labels.instance }} reaches no other hub of region {{ $labels.region }}'
          runbook_url: docs/troubleshooting.md#messages

      - alert: ReachPeerDown
        expr: max by (region, peer) (reach_peer_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'No hub reaches hub {{ $labels.peer }}'
          runbook_url: docs/runbook.md#replace-a-machine

      - alert: ReachGossipLost
        expr: reach_gossip_members == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Hub {{ $labels.instance }} hears no gossip from region {{ $labels.region }}, so it misses changes of that catalog'
          runbook_url: docs/troubleshooting.md#messages

      - alert: ReachSummaryStale
        expr: |
          reach_summary_index
            != on (region) group_left max by (region) (reach_summary_index and on (job, instance, region) reach_hub_info)
          and changes(reach_summary_index[5m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Hub {{ $labels.instance }} holds an old summary of region {{ $labels.region }}'s catalog"
          runbook_url: docs/troubleshooting.md#messages

  - name: reach-calls
    rules:
      - alert: ReachServiceFailing
        expr: |
          sum by (region, service) (
            rate(reach_calls_total{status=~"all_agents_failed|invalid_response|no_available_agent|timeout", service!="(unknown)"}[5m])
            * on (job, instance) group_left (region) reach_hub_info
          ) / sum by (region, service) (rate(reach_calls_total[5m]) * on (job, instance) group_left (region) reach_hub_info) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Over 5% of the calls to {{ $labels.service }} fail in region {{ $labels.region }}'
          runbook_url: docs/routing.md#seeing-how-instances-do

      - alert: ReachServiceSlow
        expr: |
          histogram_quantile(0.95, sum by (region, service, le) (
            rate(reach_call_duration_seconds_bucket[5m]) * on (job, instance) group_left (region) reach_hub_info
          )) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Over 5% of the calls to {{ $labels.service }} take more than 10 s in region {{ $labels.region }}'
          runbook_url: docs/routing.md#seeing-how-instances-do

      - alert: ReachServiceWithoutInstance
        expr: sum by (region, service) (reach_service_instances{state!="offline"} * on (job, instance) group_left (region) reach_hub_info) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Nothing runs {{ $labels.service }} in region {{ $labels.region }}'
          runbook_url: docs/routing.md#which-instance

      - alert: ReachOverloaded
        expr: |
          sum by (job, instance) (rate(reach_calls_total{status="overloaded"}[5m]))
            / sum by (job, instance) (rate(reach_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Hub {{ $labels.instance }} refuses over 1% of its calls as overloaded'
          runbook_url: docs/limits.md#limits

      - alert: ReachLimitNear
        expr: reach_limit_used / reach_limit_max > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Hub {{ $labels.instance }} uses over 90% of the limit {{ $labels.limit }}'
          runbook_url: docs/limits.md#limits
