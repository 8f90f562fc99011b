# Keeps the latest reading of each sensor in SQLite.
#
#   sqlite3 readings.db 'CREATE TABLE readings (sensor text PRIMARY KEY, level integer, seen text)'
#   leat connector run -c sql-sink.yml
#   echo '{"sensor":"a1","level":7,"seen":"2026-03-13T09:15:02+01:00"}' | leat produce readings
#
# For PostgreSQL, the url is like postgres://USER:PASSWORD@HOST/DATABASE.
meta:
  name: readings-to-sql
  type: sql-sink
  topic: readings
  on-error: dead-letter:readings-refused
sql:
  url: sqlite:readings.db
transforms:
  - uses: json-sql
    with:
      mapping:
        table: readings
        operation: upsert
        unique-columns: [sensor]
        map-columns:
          sensor: {json-key: sensor, value: {type: text, required: true}}
          level: {json-key: level, value: {type: int}}
          seen: {json-key: seen, value: {type: timestamp}}
