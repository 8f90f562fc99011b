version: v2
plugins:
  - {local: protoc-gen-go, out: ., opt: paths=source_relative}
