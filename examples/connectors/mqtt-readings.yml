# Brings in {"seq":7,"level":21.5} from sensors/north/level as {"sensor":"north","seq":7,"level":21.5}.
# postgres-readings.yml takes it on from there.
#
#   echo mqtt://localhost:1883 | leat secret set MQTT_URL
#   leat connector create -c mqtt-readings.yml
apiVersion: 0.1.0
meta:
  name: readings-in
  type: mqtt-source
  version: latest
  topic: readings
  on-error: dead-letter:bad-readings
  secrets:
    - name: MQTT_URL
mqtt:
  url: ${{ secrets.MQTT_URL }}
  topic: sensors/+/level
  payload_output_type: json
transforms:
  - uses: jolt
    with:
      spec:
        - operation: modify-overwrite-beta
          spec:
            levels: "=split('/', @(1,mqtt_topic))"
        - operation: shift
          spec:
            levels: {"1": sensor}
            payload: {seq: seq, level: level}
