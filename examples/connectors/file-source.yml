# Each line of logs/app.log, and of the files that it is rotated to.
name: app-log
type: file-source
topic: app-log
on-error: skip
parameters:
  path: logs
  pattern: app.log*
