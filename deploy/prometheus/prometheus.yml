# Scrapes a secured cluster. Beside this file, put the cluster's ca.crt, and a token:
#   leat token create prometheus --monitor > leat.token
# For a cluster without credentials, leave out scheme, tls_config and authorization.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: leat
    scheme: https
    tls_config:
      ca_file: ca.crt
    authorization:
      credentials_file: leat.token
    static_configs:
      # Every node's HTTP port, by a name that is in its certificate.
      - targets: [node1.example.com:9001, node2.example.com:9001, node3.example.com:9001]
