# Stores a local server's answer every five seconds, with its status and headers.
#
#   python3 -m http.server --bind 127.0.0.1 8000 &
#   leat connector run -c http-source.yml &
#   leat consume pages -B
meta:
  name: pages-in
  type: http-source
  topic: pages
http:
  endpoint: http://127.0.0.1:8000/
  interval: 5s
  output_type: json
  output_parts: full
