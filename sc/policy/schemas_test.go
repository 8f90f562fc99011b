package policy_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

func schemaRequest(subject, text string, referred ...string) *leatv1.RegisterSchemaRequest {
	schema := &leatv1.Schema{Text: text}
	for _, name := range referred {
		schema.References = append(schema.References, &leatv1.SchemaReference{Name: name, Subject: name, Version: 1})
	}
	return &leatv1.RegisterSchemaRequest{Subject: subject, Schema: schema}
}

// recordOf returns a record that has a field of each type.
func recordOf(name string, types ...string) string {
	var fields []string
	for i, of := range types {
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":%q}`, i, of))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func (w *world) carryOut(registration *policy.Registration) (version *leatv1.SchemaVersion, err error) {
	err = w.do(func(txn *store.Txn) (err error) {
		version, err = policy.RegisterSchema(txn, registration)
		return err
	})
	return version, err
}

func (w *world) trySchema(req *leatv1.RegisterSchemaRequest) (*leatv1.SchemaVersion, error) {
	return w.carryOut(policy.NewRegistration(context.Background(), w.View(), req))
}

func (w *world) addSchema(req *leatv1.RegisterSchemaRequest) (id int32) {
	w.t.Helper()
	version, err := w.trySchema(req)
	must(w.t, err)
	return version.GetSchemaId()
}

func (w *world) setLevel(subject, level string) {
	must(w.t, w.do(func(txn *store.Txn) error {
		_, err := policy.AlterSchemaSettings(txn, &leatv1.AlterSchemaSettingsRequest{Subject: subject, Compatibility: &level})
		return err
	}))
}

func (w *world) deleteVersions(req *leatv1.DeleteSchemaVersionsRequest) (versions []int32) {
	w.t.Helper()
	for done := false; !done; {
		must(w.t, w.do(func(txn *store.Txn) (err error) {
			versions, done, err = policy.DeleteSchemaVersions(txn, req, versions)
			return err
		}))
	}
	return versions
}

func (w *world) purgeSubject(subject string) {
	w.t.Helper()
	w.deleteVersions(&leatv1.DeleteSchemaVersionsRequest{Subject: subject})
	w.deleteVersions(&leatv1.DeleteSchemaVersionsRequest{Subject: subject, Permanent: true})
}

func TestEachLevelAdmitsWhatItShould(t *testing.T) {
	// The versions are a long and then a float. Each type here reads those before it.
	types := []string{"int", "long", "float", "double"}
	for level, want := range map[string]string{
		"NONE":                "int long float double",
		"BACKWARD":            "float double",
		"FORWARD":             "int long float",
		"FORWARD_TRANSITIVE":  "int long",
		"FULL":                "float",
		"FULL_TRANSITIVE":     "",
		"BACKWARD_TRANSITIVE": "double", // its versions are a double and then a float
	} {
		var admitted []string
		for _, of := range types {
			w, first := newWorld(t, 0), "long"
			if level == "BACKWARD_TRANSITIVE" {
				first = "double"
			}
			w.setLevel("s", "NONE")
			w.addSchema(schemaRequest("s", recordOf("R", first)))
			w.addSchema(schemaRequest("s", recordOf("R", "float")))
			w.setLevel("s", level)
			req := schemaRequest("s", `{"doc":"new",`+recordOf("R", of)[1:])
			problems, err := policy.CheckSchema(t.Context(), w.View(), &leatv1.CheckSchemaRequest{Subject: "s", Schema: req.Schema})
			must(t, err)
			if _, err = w.trySchema(req); len(problems) > 0 {
				wantRefusal(t, err, wire.IncompatibleSchema, "f0")
				continue
			}
			must(t, err)
			admitted = append(admitted, of)
		}
		equal(t, level+": "+strings.Join(admitted, " "), level+": "+want)
	}
}

func TestARegistrationIsDecidedAgainIfTheRegistryChanges(t *testing.T) {
	w := newWorld(t, 0)
	stale := policy.NewRegistration(t.Context(), w.View(), schemaRequest("a", `"int"`))
	equal(t, w.addSchema(schemaRequest("b", `"string"`)), 1)
	version, err := w.carryOut(stale)
	must(t, err)
	equal(t, version, nil)
	equal(t, w.addSchema(schemaRequest("a", `"int"`)), 2)
}

func TestARetriedChangeToTheRegistryTakesEffectOnce(t *testing.T) {
	w := newWorld(t, 0)
	registration, deletion := schemaRequest("s", `"int"`), &leatv1.DeleteSchemaVersionsRequest{RequestId: "d", Subject: "s", Version: -1}
	registration.RequestId = "r"
	w.addSchema(registration)
	equal(t, w.deleteVersions(deletion), []int32{1})
	w.addSchema(schemaRequest("s", `"string"`))
	equal(t, w.addSchema(registration), 1)
	equal(t, w.deleteVersions(deletion), []int32{1})
	versions, err := policy.ListSchemaVersions(w.View(), new(leatv1.ListSchemaVersionsRequest))
	must(t, err)
	equal(t, versions, []*leatv1.SchemaVersion{{Subject: "s", Version: 2, SchemaId: 2}})
}

func TestASchemaComesWithEachDependencyOnceAndLeavesNothingBehind(t *testing.T) {
	w := newWorld(t, 0)
	texts := []string{recordOf("Base", "int"), recordOf("Left", "Base"), recordOf("Right", "Base"), recordOf("Top", "Left", "Right")}
	w.addSchema(schemaRequest("Base", texts[0]))
	w.addSchema(schemaRequest("Left", texts[1], "Base"))
	w.addSchema(schemaRequest("Right", texts[2], "Base"))
	top := w.addSchema(schemaRequest("Top", texts[3], "Left", "Right"))
	w.addSchema(schemaRequest("Top", `{"doc":"the same fingerprint",`+texts[3][1:], "Left", "Right"))
	w.setLevel("Base", "NONE")
	w.addSchema(schemaRequest("Base", recordOf("Wrapper", "Base"), "Base"))

	parsed, err := avro.Parse(texts[3], texts[:3]...)
	must(t, err)
	byPrint := &leatv1.DescribeSchemaRequest{By: &leatv1.DescribeSchemaRequest_Fingerprint{Fingerprint: parsed.Fingerprint()}}
	found, err := policy.DescribeSchema(w.View(), byPrint)
	must(t, err)
	equal(t, found.GetSchema().GetId(), top)
	equal(t, found.GetDependencies(), texts[:3])

	for _, subject := range []string{"Top", "Left", "Right", "Base"} {
		w.purgeSubject(subject)
	}
	_, err = policy.DescribeSchema(w.View(), byPrint)
	wantRefusal(t, err, wire.SchemaNotFound, "fingerprint")
	for _, kind := range []string{"", "-entry", "-digest", "-print", "-use", "-referrer", "-version", "-settings"} {
		equal(t, w.count("schema"+kind), 0)
	}
	registry, _ := totals.Get(w.View(), "")
	equal(t, registry, &scv1.Registry{Changes: registry.GetChanges(), HighestId: 6})
}

const totals store.Kind[*scv1.Registry] = "registry"

func TestTheLargestSchemaAndTheFullestSubjectFitInATransaction(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 0)
	noise := func(n int) string {
		var text strings.Builder
		for text.Len() < n {
			text.WriteString(rand.Text())
		}
		return text.String()[:n]
	}
	subject := noise(policy.MaxSubjectLength)
	w.setLevel(subject, "NONE")
	documented := func(doc string) *leatv1.RegisterSchemaRequest {
		return schemaRequest(subject, `{"type":"int","p":"`+doc+`"}`)
	}
	_, err := w.trySchema(documented(noise(policy.MaxSchemaBytes)))
	wantRefusal(t, err, wire.TooLarge, "384 KiB")
	w.addSchema(documented(noise(policy.MaxSchemaBytes - 32)))
	for i := range policy.MaxSubjectVersions - 1 {
		w.addSchema(documented(fmt.Sprint(i)))
	}
	_, err = w.trySchema(documented("one too many"))
	wantRefusal(t, err, wire.RegistryRefused, "1000 versions")
	w.purgeSubject(subject)
}

func TestASubjectWithManyReferencesIsPurgedInSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 0)
	var referred []string
	for range policy.MaxReferences {
		subject := ""
		for len(subject) < 230 {
			subject += rand.Text()
		}
		referred = append(referred, subject)
		w.addSchema(schemaRequest(subject, `"int"`))
	}
	w.setLevel("s", "NONE")
	var want []int32
	for i := range int32(15) {
		w.addSchema(schemaRequest("s", fmt.Sprintf(`{"type":"int","p":%d}`, i), referred...))
		want = append(want, i+1)
	}
	w.deleteVersions(&leatv1.DeleteSchemaVersionsRequest{Subject: "s"})
	purge := &leatv1.DeleteSchemaVersionsRequest{RequestId: "p", Subject: "s", Permanent: true}
	_, done, err := policy.DeleteSchemaVersions(w.View().Begin(), purge, nil)
	must(t, err)
	equal(t, done, false) // 200 such versions would not fit in one transaction
	equal(t, w.deleteVersions(purge), want)
	equal(t, w.deleteVersions(purge), want)
	equal(t, w.count("schema-referrer"), 0)
	equal(t, w.count("schema-settings"), 0)
}

func TestOnlyAnImportGivesAForgottenIDToAnotherSchema(t *testing.T) {
	w := newWorld(t, 0)
	seventh := func(text string) *leatv1.RegisterSchemaRequest {
		req := schemaRequest("s", text)
		req.Schema.Id = 7
		return req
	}
	w.addSchema(seventh(`"int"`))
	w.purgeSubject("s")
	_, err := w.trySchema(seventh(`"string"`))
	wantRefusal(t, err, wire.RegistryRefused, "ID 7 has belonged to another schema")
	equal(t, w.addSchema(seventh(`"int"`)), 7)
	w.purgeSubject("s")

	must(t, w.do(func(txn *store.Txn) error {
		_, err := policy.AlterSchemaSettings(txn, &leatv1.AlterSchemaSettingsRequest{Subject: "s", Mode: new("IMPORT")})
		return err
	}))
	imported := seventh(`"string"`)
	imported.Imported = true
	equal(t, w.addSchema(imported), 7)
}

func TestAFullRegistryTakesNothingNew(t *testing.T) {
	for _, full := range []*scv1.Registry{{Versions: policy.MaxVersions}, {SchemaBytes: policy.MaxRegistryBytes}} {
		w := newWorld(t, 0)
		w.addSchema(schemaRequest("s", `"int"`))
		full.HighestId = 1
		must(t, w.do(func(txn *store.Txn) error { totals.Put(txn, "", full); return nil }))
		_, err := w.trySchema(schemaRequest("s", `"long"`))
		wantRefusal(t, err, wire.RegistryRefused, "delete some permanently")
		equal(t, w.addSchema(schemaRequest("s", `"int"`)), 1)
	}
}
