# Required: the image that you have built from deploy/image/Dockerfile and pushed, with its tag.
image: ""
imagePullSecrets: []

# Nodes that are both controller and SPU: 1, 3 or 5. Choose it before the first install.
nodes: 3
# Further nodes that only hold partitions. Drain and remove a node before you lower this.
spus: 0

# The secret with ca.crt, tls.crt, tls.key and admin.sha256. The default is FULLNAME-credentials.
credentialsSecret: ""
# With this there is no TLS and no token, and any pod may read, write and delete everything.
insecure: false

storage:
  size: 20Gi
  className: "" # the cluster's default

resources:
  requests: {cpu: 500m, memory: 1Gi}

# Further flags of `leat server`, such as --memory-budget=512MiB.
extraArgs: []

# Keeps each node on a machine of its own. Without it, one machine's loss can take every copy.
spreadOverMachines: true
nodeSelector: {}
tolerations: []
podAnnotations: {}
