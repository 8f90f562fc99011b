package storage

import "sync"

// parallelSyncs is how many logs flush at once. Disks and file systems merge
// syncs that overlap.
const parallelSyncs = 16

// A scheduler runs the store's background jobs. Each has a goroutine only for
// as long as it runs, so an idle store has none.
type scheduler struct {
	custom func(job func()) // see Options.Schedule

	mu      sync.Mutex
	stopped bool
	running sync.WaitGroup
}

func (s *scheduler) start(job func()) {
	run := func() {
		defer s.running.Done()
		job()
	}
	if s.custom != nil {
		s.custom(func() {
			if s.admit() {
				run()
			}
		})
	} else if s.admit() {
		go run()
	}
}

func (s *scheduler) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.running.Add(1)
	}
	return !s.stopped
}

// stop waits for the jobs that have begun, and drops all others.
func (s *scheduler) stop() {
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	s.running.Wait()
}

// forEach calls do with 0 to n-1, several at a time, and returns the results.
func (s *scheduler) forEach(n int, do func(i int) error) []error {
	errs := make([]error, n)
	slots := make(chan struct{}, parallelSyncs)
	var running sync.WaitGroup
	for i := range n {
		if s.custom != nil {
			errs[i] = do(i)
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			errs[i] = do(i)
			<-slots
		})
	}
	running.Wait()
	return errs
}

// A workQueue hands waiting items to a bounded number of jobs. An item waits at
// most once, so the queue is never longer than the store has logs.
type workQueue[T comparable] struct {
	scheduler *scheduler
	maxJobs   int
	perJob    int // how many items a job takes at most
	work      func([]T)

	mu      sync.Mutex
	items   []T
	waiting map[T]bool
	jobs    int
}

func newWorkQueue[T comparable](s *scheduler, maxJobs, perJob int, work func([]T)) *workQueue[T] {
	return &workQueue[T]{scheduler: s, maxJobs: maxJobs, perJob: perJob, work: work, waiting: map[T]bool{}}
}

func (q *workQueue[T]) add(item T) {
	q.mu.Lock()
	if q.waiting[item] {
		q.mu.Unlock()
		return
	}
	q.waiting[item] = true
	q.items = append(q.items, item)
	wanted := q.jobs < q.maxJobs
	if wanted {
		q.jobs++
	}
	q.mu.Unlock()
	if wanted {
		q.scheduler.start(q.run)
	}
}

func (q *workQueue[T]) run() {
	q.mu.Lock()
	n := min(len(q.items), q.perJob)
	taken := q.items[:n:n]
	q.items = q.items[n:]
	for _, item := range taken {
		delete(q.waiting, item)
	}
	q.mu.Unlock()

	if n > 0 {
		q.work(taken)
	}

	q.mu.Lock()
	more := len(q.items) > 0
	if !more {
		q.jobs--
	}
	q.mu.Unlock()
	if more {
		q.scheduler.start(q.run)
	}
}
