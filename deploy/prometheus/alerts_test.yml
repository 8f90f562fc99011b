# Each alert is quiet at first, and fires later: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="leat"}', values: 1 1 0x20}
    alert_rule_test:
      - {alertname: LeatNodeUnreachable, eval_time: 1m}
      - alertname: LeatNodeUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: leat}
            exp_annotations:
              summary: Prometheus cannot scrape the node.

  - interval: 1m
    input_series:
      - {series: 'leat_cluster_node_online{instance="a",node="2"}', values: 1 1 0x20}
    alert_rule_test:
      - {alertname: LeatNodeOffline, eval_time: 1m}
      - alertname: LeatNodeOffline
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: '2'}
            exp_annotations:
              summary: A node is offline. Start it, or run leat node replace.

  - interval: 1m
    input_series:
      - {series: 'leat_raft_quorum', values: 1 1 0x20}
    alert_rule_test:
      - {alertname: LeatNoQuorum, eval_time: 1m}
      - alertname: LeatNoQuorum
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The node hears no controller that leads, so nothing can change or fail over.

  - interval: 1m
    input_series:
      - {series: 'leat_raft_leader_changes_total', values: 1 1 2+1x20}
    alert_rule_test:
      - {alertname: LeatControllerUnstable, eval_time: 1m}
      - alertname: LeatControllerUnstable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The controllers keep electing. Check their disks and network.

  - interval: 1m
    input_series:
      - {series: 'leat_partitions_leaderless{instance="a",topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatPartitionLeaderless, eval_time: 1m}
      - alertname: LeatPartitionLeaderless
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: Partitions can be neither read nor written. Run leat cluster status.

  - interval: 1m
    input_series:
      - {series: 'leat_partitions_below_min_in_sync{instance="a",topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatPartitionBelowMinInSync, eval_time: 1m}
      - alertname: LeatPartitionBelowMinInSync
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: Partitions have too few in-sync replicas to take writes. Run leat cluster status.

  - interval: 1m
    input_series:
      - {series: 'leat_partitions_under_replicated{instance="a",topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatPartitionUnderReplicated, eval_time: 1m}
      - alertname: LeatPartitionUnderReplicated
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t}
            exp_annotations:
              summary: Partitions have a replica out of sync. Run leat cluster status.

  - interval: 1m
    input_series:
      - {series: 'leat_replicas_offline{topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatReplicaOffline, eval_time: 1m}
      - alertname: LeatReplicaOffline
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: A replica's log has failed. Check the disk, and restart the node.

  - interval: 1m
    input_series:
      - {series: 'leat_replicas_damaged{topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatReplicaDamaged, eval_time: 1m}
      - alertname: LeatReplicaDamaged
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: A replica has damage that no other has mended. The node's log names the offsets.

  - interval: 1m
    input_series:
      - {series: 'leat_replicas_stuck{topic="t"}', values: 0 0 1x20}
    alert_rule_test:
      - {alertname: LeatDiskStuck, eval_time: 1m}
      - alertname: LeatDiskStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The disk does not finish its writes.

  - interval: 1m
    input_series:
      - {series: 'leat_disk_sync_duration_seconds_bucket{le="0.8192"}', values: 0 100 200x20}
      - {series: 'leat_disk_sync_duration_seconds_bucket{le="+Inf"}', values: 0+100x22}
    alert_rule_test:
      - {alertname: LeatDiskSlow, eval_time: 1m}
      - alertname: LeatDiskSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One sync in a hundred takes over half a second.

  - interval: 1m
    input_series:
      - {series: 'leat_disk_free_bytes', values: 500 500 140x20}
      - {series: 'leat_disk_reserve_bytes', values: 50x22}
      - {series: 'leat_disk_size_bytes', values: 1000x22}
    alert_rule_test:
      - {alertname: LeatDiskFilling, eval_time: 1m}
      - alertname: LeatDiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Writes stop after another tenth of the disk. Shorten retention, or add space.

  - interval: 1m
    input_series:
      - {series: 'leat_disk_free_bytes', values: 900000000 900000000 268500000x20}
      - {series: 'leat_disk_reserve_bytes', values: 268435456x22}
    alert_rule_test:
      - {alertname: LeatDiskFull, eval_time: 1m}
      - alertname: LeatDiskFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The node takes no more records. Truncate or delete a topic, or add space.

  - interval: 1m
    input_series:
      - {series: 'leat_produce_duration_seconds_bucket{le="1.6384"}', values: 0 100 200x20}
      - {series: 'leat_produce_duration_seconds_bucket{le="+Inf"}', values: 0+100x22}
    alert_rule_test:
      - {alertname: LeatProduceSlow, eval_time: 1m}
      - alertname: LeatProduceSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One batch in a hundred waits over a second for its acknowledgement.

  - interval: 1m
    input_series:
      - {series: 'leat_consumer_lag_records{instance="a",consumer="g",topic="t",partition="0"}', values: 0 0 60000x20}
      - {series: 'leat_consumer_lag_records{instance="a",consumer="g",topic="t",partition="1"}', values: 0 0 60000x20}
    alert_rule_test:
      - {alertname: LeatConsumerLagging, eval_time: 1m}
      - alertname: LeatConsumerLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: g, topic: t}
            exp_annotations:
              summary: A consumer is far behind. Start it, add members, or delete it.

  - interval: 1m
    input_series:
      - {series: 'leat_transform_errors_total{kind="failed",module="m"}', values: 0 0 1+1x20}
    alert_rule_test:
      - {alertname: LeatTransformFailing, eval_time: 1m}
      - alertname: LeatTransformFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: failed, module: m}
            exp_annotations:
              summary: A module keeps failing. Its consumers are told why.

  - interval: 1m
    input_series:
      - {series: 'leat_transform_memory_bytes', values: 10 10 48x20}
      - {series: 'leat_transform_memory_limit_bytes', values: 100x22}
    alert_rule_test:
      - {alertname: LeatTransformMemoryLow, eval_time: 1m}
      - alertname: LeatTransformMemoryLow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Modules hold nearly half of their memory, from where new streams may be refused.

  - interval: 1m
    input_series:
      - {series: 'leat_refusals_total{reason="denied"}', values: 0 0 60+60x20}
    alert_rule_test:
      - {alertname: LeatCallsRefused, eval_time: 1m}
      - alertname: LeatCallsRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Callers keep being refused. The node's log has their addresses.

  - interval: 1m
    input_series:
      - {series: 'leat_certificate_expiry_timestamp_seconds', values: 2592300x22}
    alert_rule_test:
      - {alertname: LeatCertificateExpiring, eval_time: 1m}
      - alertname: LeatCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The node's certificate, or its CA's, expires within 30 days. Renew it.

  - interval: 1m
    input_series:
      - {series: 'leat_task_state{kind="connector", name="out", state="retrying"}', values: 1x22}
      - {series: 'leat_task_state{kind="connector", name="in", state="running"}', values: 1x22}
    alert_rule_test:
      - {alertname: LeatConnectorNotDelivering, eval_time: 1m}
      - alertname: LeatConnectorNotDelivering
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: connector, name: out}
            exp_annotations:
              summary: A connector has failed, or keeps retrying. See leat connector describe.
