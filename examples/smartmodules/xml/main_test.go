package main

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/leatstream/leat/smartmodule"
)

func TestSplitsTheSampleIntoStations(t *testing.T) {
	document, err := os.ReadFile("stations.xml")
	if err != nil {
		t.Fatal(err)
	}
	records, err := splitStations(smartmodule.Record{Value: document})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprintf("%s %s", r.Key, r.Value))
	}
	want := []string{
		`Station_1 {"BikesCount":7,"EBikesCount":2,"EmptyDocks":11,"Id":"Station_1","Name":"Mill Lane, Weirside","StandardBikesCount":5,"TotalDocks":18}`,
		`Station_2 {"BikesCount":0,"EBikesCount":0,"EmptyDocks":24,"Id":"Station_2","Name":"Sluice & Wheel Yard, Old Town","StandardBikesCount":0,"TotalDocks":24}`,
		`Station_3 {"BikesCount":15,"EBikesCount":4,"EmptyDocks":1,"Id":"Station_3","Name":"Tailrace Bridge, Lower Meadow","StandardBikesCount":11,"TotalDocks":16}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestRejectsBrokenXML(t *testing.T) {
	if records, err := splitStations(smartmodule.Record{Value: []byte("<ArrayOfBikePointOccupancy>")}); err == nil {
		t.Errorf("got %d records and no error", len(records))
	}
}
