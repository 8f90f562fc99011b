# Posts each order to a webhook, which here is a local cluster's own HTTP API.
#
#   leat topic create orders-copy
#   leat connector run -c http-sink.yml &
#   echo '{"id":1}' | leat produce orders
#   leat consume orders-copy -B
meta:
  name: orders-out
  type: http-sink
  topic: orders
  on-error: dead-letter:orders-refused
http:
  endpoint: http://127.0.0.1:9001/topics/orders-copy/records
