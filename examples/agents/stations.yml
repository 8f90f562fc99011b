# Polls the list of stations, which stands in for a city's REST API.
meta:
  name: stations-in
  type: http-source
  topic: stations
http:
  endpoint: http://127.0.0.1:8000/stations.json
  interval: 5s
