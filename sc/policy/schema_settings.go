package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// A level says whether a new schema must read old data, whether old schemas must read its
// data, and whether that goes for all live versions or only the latest.
type level struct{ backward, forward, transitive bool }

const defaultLevel = "BACKWARD"

var levels = map[string]level{
	"NONE":                {},
	"BACKWARD":            {backward: true},
	"BACKWARD_TRANSITIVE": {backward: true, transitive: true},
	"FORWARD":             {forward: true},
	"FORWARD_TRANSITIVE":  {forward: true, transitive: true},
	"FULL":                {backward: true, forward: true},
	"FULL_TRANSITIVE":     {backward: true, forward: true, transitive: true},
}

const (
	modeReadWrite = "READWRITE"
	modeReadOnly  = "READONLY"
	modeOverride  = "READONLY_OVERRIDE"
	modeImport    = "IMPORT"
)

var modes = []string{modeReadWrite, modeReadOnly, modeOverride, modeImport}

// SchemaSettings describes those of a subject or, for "", of the registry.
func SchemaSettings(r store.Reader, subject string) *leatv1.DescribeSchemaSettingsResponse {
	own, _ := schemaSettings.Get(r, subject)
	return &leatv1.DescribeSchemaSettingsResponse{Own: own, Effective: effectiveSettings(r, subject)}
}

func effectiveSettings(r store.Reader, subject string) *leatv1.SchemaSettings {
	own, _ := schemaSettings.Get(r, subject)
	global, _ := schemaSettings.Get(r, "")
	effective := &leatv1.SchemaSettings{
		Compatibility: cmp.Or(own.GetCompatibility(), global.GetCompatibility(), defaultLevel),
		Mode:          cmp.Or(own.GetMode(), global.GetMode(), modeReadWrite),
	}
	if global.GetMode() == modeOverride {
		effective.Mode = modeOverride
	}
	return effective
}

func checkWritable(subject string, settings *leatv1.SchemaSettings) error {
	if mode := settings.GetMode(); mode == modeReadOnly || mode == modeOverride {
		return wire.RegistryRefused.Errorf("subject %q is in %s mode: have an admin change that first", subject, mode)
	}
	return nil
}

// AlterSchemaSettings changes those of a subject, which need not exist, or of the registry.
func AlterSchemaSettings(txn *store.Txn, req *leatv1.AlterSchemaSettingsRequest) (*leatv1.AlterSchemaSettingsResponse, error) {
	subject := req.GetSubject()
	return once(txn, req, subject, func() (*leatv1.AlterSchemaSettingsResponse, error) {
		before := SchemaSettings(txn, subject)
		if err := checkSettingsChange(txn, req, before); err != nil {
			return nil, err
		}
		after := &leatv1.SchemaSettings{
			Compatibility: *cmp.Or(req.Compatibility, new(before.GetOwn().GetCompatibility())),
			Mode:          *cmp.Or(req.Mode, new(before.GetOwn().GetMode())),
		}
		switch {
		case after.Compatibility == "" && after.Mode == "":
			schemaSettings.Delete(txn, subject)
		case before.GetOwn() == nil && len(schemaSettings.Names(txn, "", MaxVersions)) >= MaxVersions:
			return nil, wire.RegistryRefused.Errorf("%d subjects may have settings of their own: unset one's first", MaxVersions)
		default:
			schemaSettings.Put(txn, subject, after)
		}
		changeRegistry(txn, func(*scv1.Registry) {})
		return &leatv1.AlterSchemaSettingsResponse{Before: before}, nil
	})
}

func checkSettingsChange(r store.Reader, req *leatv1.AlterSchemaSettingsRequest, before *leatv1.DescribeSchemaSettingsResponse) error {
	scope := ""
	if subject := req.GetSubject(); subject != "" {
		if err := checkSubjectName(subject); err != nil {
			return err
		}
		scope = subject + subjectEnd
	}
	if req.GetMode() == modeImport && before.GetEffective().GetMode() != modeImport && !req.GetForce() &&
		len(visible(schemaVersions.List(r, scope), false)) > 0 {
		return wire.RegistryRefused.Errorf("IMPORT mode is for where there are no live schemas: delete them, or force it")
	}
	return cmp.Or(
		checkChoice("compatibility level", req.GetCompatibility(), slices.Sorted(maps.Keys(levels))),
		checkChoice("mode", req.GetMode(), modes))
}

func checkChoice(noun, choice string, choices []string) error {
	if choice != "" && !slices.Contains(choices, choice) {
		return wire.Invalid.Errorf("%s is not a %s: use %s", quote(choice), noun, english.WordSeries(choices, "or"))
	}
	return nil
}
