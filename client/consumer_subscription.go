package client

import leatv1 "github.com/leatstream/leat/proto/leat/v1"

// A subscription is a consumer's hold on one partition.
type subscription struct {
	partition int
	position  *leatv1.Position // after the last delivery received
	below     *int64
	finished  bool

	stream *consumeStream // nil while the router looks for the leader
	id     uint32         // on that stream
	unread int64          // the cost of deliveries not yet taken
	owed   int64          // the cost of those taken, not yet credited
}

// repay returns a delivery's cost to the leader, a quarter of a window at a time.
func (s *subscription) repay(cost, window int64) {
	s.unread -= cost
	s.owed += cost
	if s.stream != nil && s.owed >= window/4 {
		request := s.stream.nextRequest()
		request.Credits = append(request.Credits, &leatv1.Credit{Subscription: s.id, Bytes: s.owed})
		s.owed = 0
	}
}

// unsubscribe gives up on the present leader, if there is one.
func (s *subscription) unsubscribe() {
	if s.stream != nil {
		request := s.stream.nextRequest()
		request.Unsubscribe = append(request.Unsubscribe, s.id)
		s.leaveStream()
	}
}

// leaveStream has the stream ignore whatever still comes for the subscription.
func (s *subscription) leaveStream() {
	if delete(s.stream.subscriptions, s.id); len(s.stream.subscriptions) == 0 {
		s.stream.close()
	}
	s.stream = nil
}
