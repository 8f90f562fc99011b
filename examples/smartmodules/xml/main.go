// Command xml is an array-map SmartModule that turns an XML list of bike stations
// into a JSON record for each. Build it with:
//
//	leat sm build examples/smartmodules/xml
package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/arraymap"
)

func init() { arraymap.Register(splitStations) }

func main() {}

type station struct {
	BikesCount         int
	EBikesCount        int
	EmptyDocks         int
	ID                 string `xml:"Id" json:"Id"`
	Name               string
	StandardBikesCount int
	TotalDocks         int
}

// splitStations returns a record for each station, keyed by its ID.
func splitStations(r smartmodule.Record) ([]smartmodule.Record, error) {
	var document struct {
		Stations []station `xml:"BikePointOccupancy"`
	}
	if err := xml.Unmarshal(r.Value, &document); err != nil {
		return nil, fmt.Errorf("not an XML list of stations: %w", err)
	}
	var records []smartmodule.Record
	for _, s := range document.Stations {
		var line bytes.Buffer
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false) // names have ampersands
		if err := encoder.Encode(s); err != nil {
			return nil, err
		}
		records = append(records, smartmodule.Record{Key: []byte(s.ID), Value: bytes.TrimSpace(line.Bytes())})
	}
	return records, nil
}
