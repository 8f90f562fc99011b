# A topic's records with their keys and headers, in files of about 100 MB.
name: app-log-archive
type: file-sink
topic: app-log
parameters:
  path: archive/app-log.jsonl
  format: jsonl
  rotate-size: 100 MB
