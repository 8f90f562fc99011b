# Three nodes with TLS and tokens. README.md has the commands that start them.
name: leat

x-container: &container
  image: leat
  pull_policy: never # it is built here, by `cli`
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  tmpfs: [/tmp]

x-node: &node
  <<: *container
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    LEAT_CREDENTIALS: /etc/leat
    LEAT_PEERS: leat1:9003,leat2:9004,leat3:9005

services:
  leat1:
    <<: *node
    command: server --listen :9003 --advertise leat1:9003
    ports: [127.0.0.1:9003:9003, 127.0.0.1:9001:9001]
    volumes:
      - data1:/var/lib/leat
      - {type: volume, source: operator, target: /etc/leat, read_only: true, volume: {subpath: credentials/leat1}}
  leat2:
    <<: *node
    command: server --listen :9004 --advertise leat2:9004
    ports: [127.0.0.1:9004:9004]
    volumes:
      - data2:/var/lib/leat
      - {type: volume, source: operator, target: /etc/leat, read_only: true, volume: {subpath: credentials/leat2}}
  leat3:
    <<: *node
    command: server --listen :9005 --advertise leat3:9005
    ports: [127.0.0.1:9005:9005]
    volumes:
      - data3:/var/lib/leat
      - {type: volume, source: operator, target: /etc/leat, read_only: true, volume: {subpath: credentials/leat3}}

  # The leat command, with the CA and the admin's profile in its home.
  cli:
    <<: *container
    build: {context: .., dockerfile: deploy/image/Dockerfile}
    profiles: [cli]
    volumes: [operator:/var/lib/leat]

volumes:
  data1:
  data2:
  data3:
  operator:
