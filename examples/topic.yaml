# leat topic create -c examples/topic.yaml
version: 0.1.0
meta:
  name: readings
partition:
  count: 3
  max-size: 10 GB
  max-record-size: 1 MiB
  durability: sync
retention:
  time: 12h
  segment-size: 64 MB
  compact: true
  tombstone-time: 2h
compression:
  type: Lz4
