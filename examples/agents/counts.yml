# Brings in what the docks publish, such as {"station":"harbour","bikes":7}.
meta:
  name: counts-in
  type: mqtt-source
  topic: counts
  on-error: skip
mqtt:
  url: mqtt://127.0.0.1:1883
  topic: city/bikes
  payload_output_type: json
