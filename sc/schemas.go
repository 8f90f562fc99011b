package sc

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func (a admin) RegisterSchema(ctx context.Context, req *leatv1.RegisterSchemaRequest) (*leatv1.RegisterSchemaResponse, error) {
	if err := authorizeRegistration(ctx, req); err != nil {
		return nil, err
	}
	if err := a.schemaTurn.take(ctx); err != nil {
		return nil, err
	}
	defer a.schemaTurn.release()
	for {
		view, err := a.store.Read(ctx)
		if err != nil {
			return nil, err
		}
		registration := policy.NewRegistration(ctx, view, req)
		version, err := update(ctx, a.Controller, func(txn *store.Txn) (*leatv1.SchemaVersion, error) {
			return policy.RegisterSchema(txn, registration)
		})
		if version != nil || err != nil {
			return &leatv1.RegisterSchemaResponse{Version: version, Existed: registration.Exists()}, err
		}
	}
}

// authorizeRegistration lets a topic's writers do what serializers do by default.
func authorizeRegistration(ctx context.Context, req *leatv1.RegisterSchemaRequest) error {
	if topic, ok := policy.TopicOfSubject(req.GetSubject()); ok && req.GetSchema().GetId() == 0 && !req.GetImported() {
		return auth.Authorize(ctx, auth.Write, topic)
	}
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return wire.Denied.Errorf("only an admin may choose an ID, or register under a subject that is not TOPIC-value or TOPIC-key, and %v", err)
	}
	return nil
}

func (a admin) CheckSchema(ctx context.Context, req *leatv1.CheckSchemaRequest) (*leatv1.CheckSchemaResponse, error) {
	problems, err := readParsing(ctx, a.Controller, func(view store.View) ([]string, error) { return policy.CheckSchema(ctx, view, req) })
	return &leatv1.CheckSchemaResponse{Problems: problems}, err
}

func (a admin) DescribeRegistration(ctx context.Context, req *leatv1.DescribeRegistrationRequest) (*leatv1.DescribeRegistrationResponse, error) {
	return readParsing(ctx, a.Controller, func(view store.View) (*leatv1.DescribeRegistrationResponse, error) {
		return policy.DescribeRegistration(view, req)
	})
}

// readParsing answers one call at a time, so that callers cannot take every core from the leader.
func readParsing[T any](ctx context.Context, c *Controller, answer func(store.View) (T, error)) (result T, err error) {
	view, err := c.read(ctx, auth.Inspect)
	if err != nil {
		return result, err
	}
	if err := c.parseTurn.take(ctx); err != nil {
		return result, err
	}
	defer c.parseTurn.release()
	return answer(view)
}

func (a admin) DescribeSchema(ctx context.Context, req *leatv1.DescribeSchemaRequest) (*leatv1.DescribeSchemaResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	return policy.DescribeSchema(view, req)
}

func (a admin) ListSchemaVersions(ctx context.Context, req *leatv1.ListSchemaVersionsRequest) (*leatv1.ListSchemaVersionsResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	versions, err := policy.ListSchemaVersions(view, req)
	return &leatv1.ListSchemaVersionsResponse{Versions: versions}, err
}

func (a admin) DescribeSchemaSettings(ctx context.Context, req *leatv1.DescribeSchemaSettingsRequest) (*leatv1.DescribeSchemaSettingsResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	return policy.SchemaSettings(view, req.GetSubject()), nil
}

func (a admin) DeleteSchemaVersions(ctx context.Context, req *leatv1.DeleteSchemaVersionsRequest) (*leatv1.DeleteSchemaVersionsResponse, error) {
	resp := new(leatv1.DeleteSchemaVersionsResponse)
	return resp, a.manageSchemas(ctx, func() (err error) {
		for done := false; !done && err == nil; {
			resp.Versions, err = update(ctx, a.Controller, func(txn *store.Txn) (versions []int32, err error) {
				versions, done, err = policy.DeleteSchemaVersions(txn, req, resp.GetVersions())
				return versions, err
			})
		}
		return err
	})
}

func (a admin) AlterSchemaSettings(ctx context.Context, req *leatv1.AlterSchemaSettingsRequest) (resp *leatv1.AlterSchemaSettingsResponse, err error) {
	err = a.manageSchemas(ctx, func() (err error) {
		resp, err = update(ctx, a.Controller, func(txn *store.Txn) (*leatv1.AlterSchemaSettingsResponse, error) {
			return policy.AlterSchemaSettings(txn, req)
		})
		return err
	})
	return resp, err
}

func (a admin) manageSchemas(ctx context.Context, change func() error) error {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return err
	}
	if err := a.schemaTurn.take(ctx); err != nil {
		return err
	}
	defer a.schemaTurn.release()
	return change()
}
