//go:build interop

package recon_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/leatstream/leat/internal/agent/recon"
)

// TestInteropSwimCases holds the parser and the JSON view to what @swim/recon gave.
func TestInteropSwimCases(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/data/recon/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Cases []struct {
			Name, Recon, Printed string
			JSON                 json.RawMessage
			Error                bool
		}
	}
	if err := json.Unmarshal(text, &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if c.Error {
				if v, err := recon.Parse(c.Recon); err == nil {
					t.Errorf("got %s, want an error", v)
				}
				return
			}
			v := parse(t, c.Recon)
			checkPrinting(t, v)
			var got, want any
			view := recon.AppendJSON(nil, v)
			if json.Unmarshal(view, &got) != nil || json.Unmarshal(c.JSON, &want) != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %s, want %s", view, c.JSON)
			}
			if printed := parse(t, c.Printed); recon.Compare(v, printed) != 0 {
				t.Errorf("got %s, but Swim's text gives %s", v, printed)
			}
			if back, err := recon.FromJSON(c.JSON); err != nil || recon.Compare(v, back) != 0 {
				t.Errorf("got %s, but the JSON gives %s, %v", v, back, err)
			}
		})
	}
}
