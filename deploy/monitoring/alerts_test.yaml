# For `promtool test rules`: each alert stays quiet at first, and then fires.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="reach",instance="us-1"}', values: '1 1 0x10'}
      - {series: 'up{job="reach",instance="us-2"}', values: '1x12'}
      - {series: 'up{job="other",instance="db"}', values: '0x12'}
    alert_rule_test:
      - {alertname: ReachHubDown, eval_time: 2m}
      - alertname: ReachHubDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 does not answer scrapes'
              runbook_url: docs/runbook.md#replace-a-machine

  - interval: 1m
    input_series:
      - {series: 'reach_ready{job="reach",instance="us-1"}', values: '1 0x20'}
    alert_rule_test:
      - {alertname: ReachHubUnready, eval_time: 6m}
      - alertname: ReachHubUnready
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 takes no clients; its /readyz says why'
              runbook_url: docs/troubleshooting.md#messages

  - interval: 1m
    input_series:
      - {series: 'reach_audit_writable{job="reach",instance="us-1"}', values: '1 1 0x10'}
    alert_rule_test:
      - {alertname: ReachAuditCannotWrite, eval_time: 1m}
      - alertname: ReachAuditCannotWrite
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 cannot write its audit log, so it refuses calls'
              runbook_url: docs/runbook.md#full-disk

  - interval: 1m
    input_series:
      - {series: 'reach_disk_free_bytes{job="reach",instance="us-1"}', values: '2000000000-100000000x19'}
    alert_rule_test:
      - {alertname: ReachDiskLow, eval_time: 9m}
      - alertname: ReachDiskLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 has under 1 GiB of disk left, and refuses calls under 256 MiB'
              runbook_url: docs/runbook.md#full-disk

  - interval: 1m
    input_series:
      - {series: 'reach_certificate_expiry_timestamp_seconds{job="reach",instance="us-1",certificate="public"}', values: '1210000x30'}
      - {series: 'reach_certificate_expiry_timestamp_seconds{job="reach",instance="us-1",certificate="hub"}', values: '31536000x30'}
    alert_rule_test:
      - {alertname: ReachCertificateExpiring, eval_time: 5m}
      - alertname: ReachCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1, certificate: public}
            exp_annotations:
              summary: 'The public certificate of hub us-1 ends within 14 days'
              runbook_url: docs/runbook.md#expiring-certificates

  - interval: 1m
    input_series:
      - {series: 'reach_spans_total{job="reach",instance="us-1",outcome="sent"}', values: '0+100x40'}
      - {series: 'reach_spans_total{job="reach",instance="us-1",outcome="dropped"}', values: '0x15 10+10x24'}
    alert_rule_test:
      - {alertname: ReachSpansLost, eval_time: 15m}
      - alertname: ReachSpansLost
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 is losing spans'
              runbook_url: docs/monitoring.md#when-the-receiver-is-slow

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_hub_info{job="reach",instance="us-2",region="us"}', values: '1x40'}
      - {series: 'reach_raft_has_leader{job="reach",instance="us-1"}', values: '0x12'}
      - {series: 'reach_raft_has_leader{job="reach",instance="us-2"}', values: '1x5 0x6'}
    alert_rule_test:
      - {alertname: ReachNoLeader, eval_time: 5m}
      - alertname: ReachNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, region: us}
            exp_annotations:
              summary: 'Region us has no leader, so its writes fail'
              runbook_url: docs/runbook.md#recover-from-lost-quorum

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_raft_term{job="reach",instance="us-1"}', values: '3x15 5+2x24'}
    alert_rule_test:
      - {alertname: ReachFrequentElections, eval_time: 15m}
      - alertname: ReachFrequentElections
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, region: us}
            exp_annotations:
              summary: 'Region us keeps electing leaders; check its network and disks, or raise election_timeout'
              runbook_url: docs/configuration.md#hubyaml

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_hub_info{job="reach",instance="us-2",region="us"}', values: '1x40'}
      - {series: 'reach_raft_applied_index{job="reach",instance="us-1"}', values: '0+10x10 100x20'}
      - {series: 'reach_raft_applied_index{job="reach",instance="us-2"}', values: '1+10x30'}
    alert_rule_test:
      - {alertname: ReachHubBehind, eval_time: 12m}
      - alertname: ReachHubBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1, region: us}
            exp_annotations:
              summary: "Hub us-1 has stopped applying its region's log"
              runbook_url: docs/runbook.md#replace-a-dead-disk

  - interval: 1m
    input_series:
      - {series: 'reach_peer_up{job="reach",instance="us-1",region="eu",peer="eu-1"}', values: '0x12'}
      - {series: 'reach_peer_up{job="reach",instance="us-1",region="eu",peer="eu-2"}', values: '1x5 0x6'}
    alert_rule_test:
      - {alertname: ReachRegionUnreachable, eval_time: 5m}
      - alertname: ReachRegionUnreachable
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: reach, instance: us-1, region: eu}
            exp_annotations:
              summary: 'Hub us-1 reaches no other hub of region eu'
              runbook_url: docs/troubleshooting.md#messages

  - interval: 1m
    input_series:
      - {series: 'reach_peer_up{job="reach",instance="us-1",region="eu",peer="eu-1"}', values: '1 0x20'}
      - {series: 'reach_peer_up{job="reach",instance="us-1",region="eu",peer="eu-2"}', values: '1x21'}
    alert_rule_test:
      - {alertname: ReachPeerDown, eval_time: 6m}
      - alertname: ReachPeerDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, region: eu, peer: eu-1}
            exp_annotations:
              summary: 'No hub reaches hub eu-1'
              runbook_url: docs/runbook.md#replace-a-machine

  - interval: 1m
    input_series:
      - {series: 'reach_gossip_members{job="reach",instance="us-1",region="eu"}', values: '3 2 1 0x10'}
    alert_rule_test:
      - {alertname: ReachGossipLost, eval_time: 6m}
      - alertname: ReachGossipLost
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1, region: eu}
            exp_annotations:
              summary: 'Hub us-1 hears no gossip from region eu, so it misses changes of that catalog'
              runbook_url: docs/troubleshooting.md#messages

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_hub_info{job="reach",instance="eu-1",region="eu"}', values: '1x40'}
      - {series: 'reach_summary_index{job="reach",instance="us-1",region="eu"}', values: '0+1x10 10x20'}
      - {series: 'reach_summary_index{job="reach",instance="eu-1",region="eu"}', values: '1+1x30'}
    alert_rule_test:
      - {alertname: ReachSummaryStale, eval_time: 12m}
      - alertname: ReachSummaryStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1, region: eu}
            exp_annotations:
              summary: "Hub us-1 holds an old summary of region eu's catalog"
              runbook_url: docs/troubleshooting.md#messages

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_calls_total{job="reach",instance="us-1",service="stock",status="ok"}', values: '0+100x30'}
      - {series: 'reach_calls_total{job="reach",instance="us-1",service="stock",status="permission_denied"}', values: '0+100x30'}
      - {series: 'reach_calls_total{job="reach",instance="us-1",service="stock",status="timeout"}', values: '0+1x15 65+50x14'}
    alert_rule_test:
      - {alertname: ReachServiceFailing, eval_time: 15m}
      - alertname: ReachServiceFailing
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: critical, region: us, service: stock}
            exp_annotations:
              summary: 'Over 5% of the calls to stock fail in region us'
              runbook_url: docs/routing.md#seeing-how-instances-do

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_call_duration_seconds_bucket{job="reach",instance="us-1",service="stock",le="10"}', values: '0+100x16 1650+50x23'}
      - {series: 'reach_call_duration_seconds_bucket{job="reach",instance="us-1",service="stock",le="30"}', values: '0+100x40'}
      - {series: 'reach_call_duration_seconds_bucket{job="reach",instance="us-1",service="stock",le="+Inf"}', values: '0+100x40'}
    alert_rule_test:
      - {alertname: ReachServiceSlow, eval_time: 16m}
      - alertname: ReachServiceSlow
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning, region: us, service: stock}
            exp_annotations:
              summary: 'Over 5% of the calls to stock take more than 10 s in region us'
              runbook_url: docs/routing.md#seeing-how-instances-do

  - interval: 1m
    input_series:
      - {series: 'reach_hub_info{job="reach",instance="us-1",region="us"}', values: '1x40'}
      - {series: 'reach_service_instances{job="reach",instance="us-1",service="stock",state="online"}', values: '1x8 0x10'}
      - {series: 'reach_service_instances{job="reach",instance="us-1",service="stock",state="offline"}', values: '0x8 1x10'}
    alert_rule_test:
      - {alertname: ReachServiceWithoutInstance, eval_time: 8m}
      - alertname: ReachServiceWithoutInstance
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, region: us, service: stock}
            exp_annotations:
              summary: 'Nothing runs stock in region us'
              runbook_url: docs/routing.md#which-instance

  - interval: 1m
    input_series:
      - {series: 'reach_calls_total{job="reach",instance="us-1",service="stock",status="ok"}', values: '0+100x30'}
      - {series: 'reach_calls_total{job="reach",instance="us-1",service="stock",status="overloaded"}', values: '0x10 20+20x19'}
    alert_rule_test:
      - {alertname: ReachOverloaded, eval_time: 10m}
      - alertname: ReachOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: reach, instance: us-1}
            exp_annotations:
              summary: 'Hub us-1 refuses over 1% of its calls as overloaded'
              runbook_url: docs/limits.md#limits

  - interval: 1m
    input_series:
      - {series: 'reach_limit_used{job="reach",instance="us-1",limit="hub_bytes"}', values: '50x12 95x15'}
      - {series: 'reach_limit_max{job="reach",instance="us-1",limit="hub_bytes"}', values: '100x30'}
    alert_rule_test:
      - {alertname: ReachLimitNear, eval_time: 12m}
      - alertname: ReachLimitNear
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: reach, instance: us-1, limit: hub_bytes}
            exp_annotations:
              summary: 'Hub us-1 uses over 90% of the limit hub_bytes'
              runbook_url: docs/limits.md#limits
