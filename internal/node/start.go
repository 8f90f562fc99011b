package node

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/spu"
	"github.com/leatstream/leat/storage"
)

func (n *Node) start(ctx context.Context) (err error) {
	if err := n.openGuard(); err != nil {
		return err
	}
	if err := n.openCredentials(); err != nil {
		return err
	}
	if err := n.openKeyring(); err != nil {
		return err
	}
	if n.folder, err = lockFolder(n.cfg); err != nil {
		return err
	}
	n.onClose(n.folder.unlock)
	remembered := n.folder.controllers()
	if len(n.cfg.seeds())+len(remembered) == 0 {
		if err := n.standAlone(); err != nil {
			return err
		}
	}
	if err := n.probeVersions(ctx, remembered); err != nil {
		return err
	}
	n.openMetrics()
	if err := n.openServices(); err != nil {
		return err
	}
	port, err := n.openPorts(ctx)
	if err != nil {
		return err
	}
	whole, err := n.folder.beginStart()
	if err != nil {
		return err
	}
	n.openLink(port.Addr().String(), remembered)
	n.observer.WatchNode(n.ready.Load, n.beacon, n.link)
	if !n.folder.plays(roleSPU) {
		n.observer.WatchDisk(n.folder.space)
	} else if err := n.openSPU(); err != nil {
		return err
	}
	n.serveGRPC(n.guard.GRPCPort(port), n.guard.GRPCPort(n.inner))
	n.watchCredentials()
	if err := n.enterCluster(ctx, remembered); err != nil {
		return err
	}
	if err := n.learnTokens(ctx); err != nil {
		return err
	}
	if n.unit != nil {
		n.when(n.unit.Superseded(), func() { n.dismiss(n.unit.Err()) })
		if err := n.unit.Start(ctx, n.registered, whole && !n.cfg.AcceptJournalLoss); err != nil {
			return err
		}
	}
	n.setReady(true)
	close(n.started)
	if n.controller != nil {
		n.when(n.controller.Done(), func() { n.setReady(false) })
	}
	n.superviseTasks()
	return nil
}

// standAlone is for a node that knows of no other.
func (n *Node) standAlone() error {
	switch f := n.folder; {
	case !f.plays(roleSC):
		return errors.New("a node with no controller needs --join or --peers to find one")
	case f.NodeID == 0 && f.StartID != "":
		return fmt.Errorf("data folder %s has begun to join a cluster: give it --join or --peers again, or empty it", f.dir)
	case f.NodeID == 0:
		f.found(n.cfg.ID)
	}
	return nil
}

func (n *Node) openLink(bound string, remembered []string) {
	f := n.folder
	taskKinds, abilities := n.offers()
	n.beacon = link.NewBeacon(&leatv1.Introduction{
		ClusterId:   f.ClusterID,
		Candidate:   f.ClusterID == "" && f.plays(roleSC) && len(n.cfg.Peers) > 0,
		Controllers: remembered,
		Node: &leatv1.Node{
			Id:          f.NodeID,
			Address:     n.addr,
			HttpAddress: n.httpAddr,
			Roles:       f.roles(),
			FolderId:    f.FolderID,
			Incarnation: f.Incarnation + 1,
			StartId:     f.StartID,
			Rejoining:   f.Rejoining,
			TaskKinds:   taskKinds,
			Abilities:   abilities,
			Version:     n.cfg.Version,
		},
	}, n.cfg.Logger)
	n.ear = link.Ear{
		Self: n.beacon,
		Dialer: func(ctx context.Context, address string) (net.Conn, error) {
			if address == n.addr {
				address = bound // a mapped port may be out of reach from inside
			}
			return n.cfg.Dialer(ctx, address)
		},
		Pool: n.cfg.Pool,
		TLS:  n.tls.asNode,
	}
	seeds := n.cfg.seeds()
	if f.plays(roleSC) {
		// The SPU meets even its own node's controller over gRPC.
		seeds = append([]string{n.addr}, seeds...)
	}
	n.link = link.New(n.ear, seeds, remembered)
	n.link.Follow(f.ClusterID)
	n.onClose(func() error { n.link.Close(); return nil })
	n.gateway = sc.NewGateway(n.link)
}

func (n *Node) openSPU() (err error) {
	options := storage.Options{FS: n.observer.TimeSyncs(n.cfg.FS), Logger: n.cfg.Logger, AcceptJournalLoss: n.cfg.AcceptJournalLoss}
	if n.folder.Rejoining {
		if n.held, err = n.inventory(options); err != nil {
			return err
		}
	}
	store, err := storage.Open(n.folder.path(logsDir), options)
	if err != nil {
		return err
	}
	registries := schemas.Registries{Cluster: n.schemas, Outside: n.cfg.Registries}
	n.unit = spu.New(spu.Config{
		Controller: leatv1.NewPeerClient(n.link),
		Dial:       n.ear.Dial,
		Cores:      n.cores,
		Store:      store,
		Observer:   n.observer,
		Catalog:    catalog.Catalog{Engine: n.cfg.Engine, Stored: n.storedModule, Schemas: registries, Meters: n.meters},
		Validator:  n.validator,
		Pool:       n.cfg.Pool,
		Logger:     n.cfg.Logger,
	})
	n.onClose(func() error {
		whole := n.unit.Close()
		if err := store.Close(); err != nil || !whole || !n.graceful {
			return err
		}
		n.folder.Whole = true
		if err := n.folder.save(); err != nil {
			n.cfg.Logger.Warn("cannot record a clean stop, so the next start will treat it as a crash", "error", err)
		}
		return nil
	})
	n.observer.WatchSPU(n.unit)
	n.observer.WatchDisk(store.Space)
	return nil
}

// openController does nothing if the node has no such role, or has done it.
func (n *Node) openController(ctx context.Context) (err error) {
	f := n.folder
	if !f.plays(roleSC) || n.controller != nil {
		return nil
	}
	n.controller, err = sc.Open(ctx, sc.Config{
		Beacon:        n.beacon,
		Ear:           n.ear,
		Dir:           f.path(controllerDir),
		Found:         f.Founder,
		Join:          !f.Founder && f.isNewcomer(),
		Logger:        n.cfg.Logger,
		OnCommit:      n.observer.Committed,
		InspectModule: n.inspectModule,
	})
	if err != nil {
		return err
	}
	n.onClose(n.controller.Close)
	n.controller.Serve(&n.late)
	n.gateway.Attach(n.controller)
	n.observer.WatchController(n.controller, n.ear.Dial)
	return nil
}

func (n *Node) inspectModule(ctx context.Context, wasm []byte) (kind string, err error) {
	module, err := n.cfg.Engine.Compile(ctx, wasm)
	if err != nil {
		return "", wire.InvalidModule.Errorf("%v", err)
	}
	return string(module.Kind()), nil
}
