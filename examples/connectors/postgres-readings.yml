# Keeps a row for each reading that mqtt-readings.yml brings in, however often it arrives.
#
#   psql -c 'CREATE TABLE readings (sensor text, seq bigint, level numeric, PRIMARY KEY (sensor, seq))'
#   leat secret set DATABASE_URL      # then type postgres://USER:PASSWORD@HOST/DATABASE
#   leat connector create -c postgres-readings.yml
apiVersion: 0.1.0
meta:
  name: readings-out
  type: sql-sink
  version: latest
  topic: readings
  on-error: dead-letter:bad-readings
  secrets:
    - name: DATABASE_URL
sql:
  url: ${{ secrets.DATABASE_URL }}
transforms:
  - uses: json-sql
    with:
      mapping:
        table: readings
        operation: upsert
        unique-columns: [sensor, seq]
        map-columns:
          sensor: {json-key: sensor, value: {type: text, required: true}}
          seq: {json-key: seq, value: {type: bigint, required: true}}
          level: {json-key: level, value: {type: numeric}}
