# Collects files that each hold one bare Avro datum, edits them as JSON, and stores
# them as Confluent-framed Avro. In this folder:
#
#   leat schema create users-value -f user.avsc --id 7
#   leat connector run -c users.yml &
#   leat consume users -B --smartmodule avro-decode
name: users-in
type: file-source
topic: users
on-error: dead-letter:bad-users
parameters:
  path: inbox
  pattern: "*.bin"
  record: file
  settle: 200ms
transforms:
  - uses: avro-decode
    with:
      writer-schema: 7
      reader-schema: 7
  - uses: jolt
    with:
      spec:
        - operation: modify-overwrite-beta
          spec:
            favorite_color: Blue
  - uses: avro-encode
    with:
      writer-schema: 7
