# leat connector run -c examples/connectors/counter.yml --connector-dir examples/connectors/bin
name: counter
type: counter-source
topic: numbers
parameters:
  limit: 5
