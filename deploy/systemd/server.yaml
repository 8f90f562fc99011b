# Each flag of `leat server --help` is a key here.
# As it is, this is a lone node that only its own machine can reach.
data-dir: /var/lib/leat

# For a cluster, set these two before the first start.
# credentials: /etc/leat/credentials
# peers: [a.example.com:9003, b.example.com:9003, c.example.com:9003]
