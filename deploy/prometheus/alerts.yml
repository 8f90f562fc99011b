# Example alerts. The thresholds are a start: set them from your own load.
# Series of the whole cluster move with the leading controller, so their rules drop the instance.
groups:
  - name: leat
    rules:
      - alert: LeatNodeUnreachable
        expr: up{job="leat"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape the node.

      - alert: LeatNodeOffline
        expr: max without (instance) (leat_cluster_node_online) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node is offline. Start it, or run leat node replace.

      - alert: LeatNoQuorum
        expr: leat_raft_quorum == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The node hears no controller that leads, so nothing can change or fail over.

      - alert: LeatControllerUnstable
        expr: increase(leat_raft_leader_changes_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: The controllers keep electing. Check their disks and network.

      - alert: LeatPartitionLeaderless
        expr: max without (instance) (leat_partitions_leaderless) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Partitions can be neither read nor written. Run leat cluster status.

      - alert: LeatPartitionBelowMinInSync
        expr: max without (instance) (leat_partitions_below_min_in_sync) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Partitions have too few in-sync replicas to take writes. Run leat cluster status.

      - alert: LeatPartitionUnderReplicated
        expr: max without (instance) (leat_partitions_under_replicated) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Partitions have a replica out of sync. Run leat cluster status.

      - alert: LeatReplicaOffline
        expr: leat_replicas_offline > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A replica's log has failed. Check the disk, and restart the node.

      - alert: LeatReplicaDamaged
        expr: leat_replicas_damaged > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica has damage that no other has mended. The node's log names the offsets.

      - alert: LeatDiskStuck
        expr: sum without (topic) (leat_replicas_stuck) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The disk does not finish its writes.

      - alert: LeatDiskSlow
        expr: histogram_quantile(0.99, rate(leat_disk_sync_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One sync in a hundred takes over half a second.

      - alert: LeatDiskFilling
        expr: leat_disk_free_bytes - leat_disk_reserve_bytes < 0.1 * leat_disk_size_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes stop after another tenth of the disk. Shorten retention, or add space.

      - alert: LeatDiskFull
        expr: leat_disk_free_bytes < leat_disk_reserve_bytes + 1024 * 1024
        labels: {severity: critical}
        annotations:
          summary: The node takes no more records. Truncate or delete a topic, or add space.

      - alert: LeatProduceSlow
        expr: histogram_quantile(0.99, rate(leat_produce_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One batch in a hundred waits over a second for its acknowledgement.

      - alert: LeatConsumerLagging
        expr: sum without (partition) (max without (instance) (leat_consumer_lag_records)) > 100000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A consumer is far behind. Start it, add members, or delete it.

      - alert: LeatTransformFailing
        expr: increase(leat_transform_errors_total{kind="failed"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A module keeps failing. Its consumers are told why.

      - alert: LeatTransformMemoryLow
        expr: leat_transform_memory_bytes > 0.45 * leat_transform_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Modules hold nearly half of their memory, from where new streams may be refused.

      - alert: LeatCallsRefused
        expr: sum without (reason) (rate(leat_refusals_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Callers keep being refused. The node's log has their addresses.

      - alert: LeatCertificateExpiring
        expr: leat_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: The node's certificate, or its CA's, expires within 30 days. Renew it.

      - alert: LeatConnectorNotDelivering
        expr: max without (state) (leat_task_state{kind="connector", state=~"retrying|failed"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A connector has failed, or keeps retrying. See leat connector describe.
