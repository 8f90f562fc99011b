// Package link is how nodes find each other. Each has a [Beacon] that sends pulses
// to whoever asks, and a [Link] that hears the controllers' pulses and carries
// calls to the one that leads.
package link

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Link is a connection to whichever controller leads.
type Link struct {
	ear     Ear
	seeds   []string
	life    context.Context
	end     context.CancelFunc
	hearing sync.WaitGroup

	mu          sync.Mutex
	clusterID   string
	controllers []string
	sources     map[string]*source
	claims      uint64 // how many claims to lead have been heard
	leader      *source
	lastKnown   *leatv1.Introduction
	tenure      context.Context // ends when leader changes
	endTenure   context.CancelFunc
	changed     wire.Broadcast
}

// A source is an address that is being heard.
type source struct {
	stop     context.CancelFunc
	tried    bool
	refused  bool
	intro    *leatv1.Introduction
	stranger *leatv1.Introduction
	conn     *grpc.ClientConn
	// claim is when it began to say that it leads. A deposed leader may not know
	// yet, so the latest claim counts.
	claim uint64
}

// New returns a link that always hears the seeds, and the controllers until it
// learns of others. It follows no leader until it is told its cluster.
func New(ear Ear, seeds, controllers []string) *Link {
	l := &Link{ear: ear, seeds: seeds, controllers: controllers, sources: map[string]*source{}}
	l.life, l.end = context.WithCancel(context.Background())
	l.tenure, l.endTenure = context.WithCancel(l.life)
	l.Follow("")
	return l
}

// Follow says which cluster's leader is wanted.
func (l *Link) Follow(clusterID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clusterID = clusterID
	l.reviewLocked()
}

// Close ends every call and closes the connections.
func (l *Link) Close() {
	l.mu.Lock()
	l.end()
	l.mu.Unlock()
	l.hearing.Wait()
}

// A Survey is what a link hears at one moment. None of it is to be changed.
type Survey struct {
	// ClusterID is empty until the node has founded or found its cluster.
	ClusterID string
	// Heard has an entry for each address, which is nil if it does not answer.
	Heard map[string]*leatv1.Introduction
	// Strangers are the nodes that have no protocol in common with this one. They count as silent.
	Strangers map[string]*leatv1.Introduction
	// Refused has the addresses where it is known that nothing listens.
	Refused []string
	// Complete says that every address has answered or failed to.
	Complete bool
	// Leader is nil if no controller of the cluster is known to lead.
	Leader *leatv1.Introduction
	// Latest is from the node of the cluster that has the newest metadata, if any.
	Latest *leatv1.Introduction
	// LastKnown is the newest that was ever heard, though its node may be gone.
	LastKnown   *leatv1.Introduction
	Controllers []string
	// Changed is closed when the survey is out of date.
	Changed <-chan struct{}
}

// Survey returns what the link hears now.
func (l *Link) Survey() Survey {
	l.mu.Lock()
	defer l.mu.Unlock()
	survey := Survey{
		ClusterID: l.clusterID, Heard: map[string]*leatv1.Introduction{}, Strangers: map[string]*leatv1.Introduction{}, Complete: true,
		LastKnown: l.lastKnown, Controllers: l.controllers, Changed: l.changed.Next(),
	}
	for address, s := range l.sources {
		survey.Heard[address] = s.intro
		if s.stranger != nil {
			survey.Strangers[address] = s.stranger
		}
		if s.refused {
			survey.Refused = append(survey.Refused, address)
		}
		survey.Complete = survey.Complete && s.tried
		if l.oursLocked(s) && s.intro.GetRevision() > survey.Latest.GetRevision() {
			survey.Latest = s.intro
		}
	}
	if l.leader != nil {
		survey.Leader = l.leader.intro
		if survey.Leader.GetRevision() >= survey.Latest.GetRevision() {
			survey.Latest = survey.Leader // it alone is sure who votes
		}
	}
	return survey
}

// Leaderless reports whether no controller can be leading: too many are down, or say that
// they hear no leader. One that is merely silent may be part of a quorum.
func (s Survey) Leaderless() bool {
	inDoubt := slices.DeleteFunc(slices.Clone(s.Controllers), func(address string) bool {
		return s.Heard[address].GetAdrift() || slices.Contains(s.Refused, address)
	})
	return s.Leader == nil && 2*len(inDoubt) <= len(s.Controllers)
}

// ClusterID is what was given to Follow, or empty.
func (l *Link) ClusterID() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clusterID
}

func (l *Link) oursLocked(s *source) bool {
	return l.clusterID != "" && s.intro.GetClusterId() == l.clusterID
}

func (l *Link) note(s *source, news News) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.refused = news.Refused
	if s.tried && s.intro == news.Introduction && s.stranger == news.Stranger {
		return
	}
	if news.Introduction.GetLeads() && !s.intro.GetLeads() {
		l.claims++
		s.claim = l.claims
	}
	s.tried, s.intro, s.stranger, s.conn = true, news.Introduction, news.Stranger, news.conn
	if l.oursLocked(s) && s.intro.GetRevision() >= l.lastKnown.GetRevision() {
		l.lastKnown = s.intro
	}
	l.reviewLocked()
}

func (l *Link) reviewLocked() {
	if l.life.Err() != nil {
		return
	}
	l.chooseLeaderLocked()
	l.learnControllersLocked()
	l.tuneLocked()
	l.changed.Wake()
}

func (l *Link) chooseLeaderLocked() {
	var leader *source
	for _, s := range l.sources {
		if l.oursLocked(s) && s.intro.GetLeads() && (leader == nil || s.claim > leader.claim) {
			leader = s
		}
	}
	if leader != nil && l.leader != nil && l.leader.intro.GetLeads() && l.leader.startID() == leader.startID() {
		return // one node, heard under two names
	}
	if leader != l.leader {
		l.endTenure()
		l.leader = leader
		l.tenure, l.endTenure = context.WithCancel(l.life)
	}
}

func (s *source) startID() string { return s.intro.GetNode().GetStartId() }

// learnControllersLocked takes the leader's word, and with no leader everybody's.
func (l *Link) learnControllersLocked() {
	if l.leader != nil {
		l.controllers = l.leader.intro.GetControllers()
		return
	}
	known := slices.Clone(l.controllers)
	for _, s := range l.sources {
		if l.oursLocked(s) {
			known = append(known, s.intro.GetControllers()...)
		}
	}
	slices.Sort(known)
	l.controllers = slices.Compact(known)
}

// tuneLocked hears the addresses that are wanted, and no others.
func (l *Link) tuneLocked() {
	wanted := slices.Concat(l.seeds, l.controllers)
	for address, s := range l.sources {
		if !slices.Contains(wanted, address) && s != l.leader {
			s.stop()
			delete(l.sources, address)
		}
	}
	for _, address := range wanted {
		if l.sources[address] == nil {
			ctx, stop := context.WithCancel(l.life)
			s := &source{stop: stop}
			l.sources[address] = s
			l.hearing.Go(func() { l.ear.Hear(ctx, address, func(news News) { l.note(s, news) }) })
		}
	}
}
