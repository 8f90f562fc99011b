# An agent for each bike station, which joins what a REST API says of it with what its dock
# reports over MQTT, and one for the city, which adds them up.
name: station
node: /station/:id
lanes:
  name:
    type: value
    feed: {topic: stations, id: id, value: name, on-error: skip, transforms: [{uses: array-map-json}]}
  docks:
    type: value
    feed: {topic: stations, id: id, value: docks, on-error: skip, transforms: [{uses: array-map-json}]}
  bikes:
    type: value
    feed: {topic: counts, id: payload.station, value: payload.bikes, on-error: "dead-letter:bad-counts"}
---
name: city
node: /city
lanes:
  names: {type: join, from: {node: /station/:id, lane: name}}
  docks: {type: join, from: {node: /station/:id, lane: docks}}
  bikes: {type: join, from: {node: /station/:id, lane: bikes}}
  allDocks: {type: value, from: {lane: docks}, reduce: sum}
  allBikes: {type: value, from: {lane: bikes}, reduce: sum}
