version: v2
lint:
  use: [STANDARD]
breaking: # only leat reads these, from disks and from other nodes
  use: [WIRE]
