# Stores the local node's answer to a probe every five seconds, with its status and headers.
#
#   leat connector run -c http-source.yml &
#   leat consume pages -B
meta:
  name: pages-in
  type: http-source
  topic: pages
http:
  endpoint: http://127.0.0.1:9001/readyz
  interval: 5s
  output_type: json
  output_parts: full
