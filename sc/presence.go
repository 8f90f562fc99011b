package sc

import "sync"

// presence knows which nodes are online, and is kept out of the raft log. It
// counts streams, as a node's new one may open before its old one is seen to end.
type presence struct {
	mu      sync.Mutex
	streams map[int32]int
}

// enter makes a node online until leave is called.
func (p *presence) enter(node int32) (leave func()) {
	p.add(node, +1)
	return func() { p.add(node, -1) }
}

func (p *presence) add(node int32, streams int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.streams == nil {
		p.streams = map[int32]int{}
	}
	p.streams[node] += streams
}

func (p *presence) online(node int32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.streams[node] > 0
}
