transforms:
  - uses: xml-to-json
    with:
      split: BikePointOccupancy
  - uses: regex-filter
    with:
      regex: Bridge
  - uses: shout # from `leat sm new shout --kind map`
