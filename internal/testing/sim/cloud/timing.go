package cloud

import (
	"container/heap"
	"slices"
	"time"
)

// Timing says how long things take. Operations do not slow each other down. In
// the zero value replies are immediate and each pending state lasts
// ShortestPending.
type Timing struct {
	// Instant finishes every operation before the next request, so that no
	// pending state is ever seen. Use it to stage large scenarios.
	Instant bool
	// Read and Write are the latencies of a GET and of any other request.
	Read, Write time.Duration
	// Create is how long anything new stays pending.
	Create time.Duration
	// LoadBalancerUpdate is the PENDING_UPDATE after a change to a load
	// balancer or to one of its children.
	LoadBalancerUpdate time.Duration
	// The time from an accepted delete to the resource being gone.
	ServerDelete, LoadBalancerDelete, VolumeDelete, SnapshotDelete, RecordSetDelete time.Duration
	// VolumeDetach is the time from an accepted detach to "available".
	VolumeDetach time.Duration
	// StackDelete and ClusterDelete are what Heat and Magnum add to the deletes
	// of their resources.
	StackDelete, ClusterDelete time.Duration
}

// ShortestPending is the least that a pending state lasts, unless timing is Instant.
const ShortestPending = 2 * time.Millisecond

var (
	// Instant is the timing for staging.
	Instant = Timing{Instant: true}
	// Realistic is close to an idle OpenStack control plane on a small machine.
	Realistic = Timing{
		Read: 50 * time.Millisecond, Write: 250 * time.Millisecond,
		Create: 4 * time.Second, LoadBalancerUpdate: time.Second,
		ServerDelete: 2 * time.Second, LoadBalancerDelete: 3 * time.Second,
		VolumeDelete: 500 * time.Millisecond, SnapshotDelete: 500 * time.Millisecond,
		RecordSetDelete: time.Second, VolumeDetach: time.Second,
		StackDelete: 2 * time.Second, ClusterDelete: 5 * time.Second,
	}
)

// SetTiming applies to operations that start from now on.
func (c *Cloud) SetTiming(timing Timing) { c.locked(func() { c.timeline.timing = timing }) }

// SetClockOffset shifts the timestamps of what is made or changed from now on.
// Use -48*time.Hour to make things that are two days old. Tokens are unaffected.
func (c *Cloud) SetClockOffset(offset time.Duration) {
	c.locked(func() { c.timeline.offset = offset })
}

// Settle finishes every operation under way, but for stalled ones.
func (c *Cloud) Settle() { c.locked(c.timeline.drain) }

// timeline runs asynchronous work. It has no goroutine: each request first
// catches up with whatever has fallen due.
type timeline struct {
	timing  Timing
	offset  time.Duration
	now     time.Time
	agenda  agenda
	serial  int
	waiters []*waiter
}

type event struct {
	due    time.Time
	serial int
	run    func()
}

type waiter struct {
	ready func() bool
	run   func()
}

// stamp is the time to write on a resource.
func (t *timeline) stamp(layout string) string { return t.now.Add(t.offset).UTC().Format(layout) }

// The services' time formats.
const (
	zuluTime     = "2006-01-02T15:04:05Z"
	zonelessTime = "2006-01-02T15:04:05"
	microTime    = "2006-01-02T15:04:05.000000"
	magnumTime   = "2006-01-02T15:04:05-07:00"
)

func (t *timeline) after(delay time.Duration, run func()) {
	due := t.now
	if !t.timing.Instant {
		due = due.Add(max(delay, ShortestPending))
	}
	t.serial++
	heap.Push(&t.agenda, event{due, t.serial, run})
}

// when runs something as soon as a condition holds.
func (t *timeline) when(ready func() bool, run func()) {
	if ready() {
		run()
		return
	}
	t.waiters = append(t.waiters, &waiter{ready, run})
}

// wake runs the waiters that a change has made ready.
func (t *timeline) wake() {
	for {
		i := slices.IndexFunc(t.waiters, func(w *waiter) bool { return w.ready() })
		if i < 0 {
			return
		}
		run := t.waiters[i].run
		t.waiters = slices.Delete(t.waiters, i, i+1)
		run()
	}
}

func (t *timeline) dueBy(now time.Time) bool { return len(t.agenda) > 0 && !t.agenda[0].due.After(now) }

func (t *timeline) catchUp() {
	now := time.Now()
	for t.dueBy(now) {
		t.now = t.agenda[0].due
		t.step()
	}
	t.now = now
}

func (t *timeline) drain() {
	for len(t.agenda) > 0 {
		t.step()
	}
}

func (t *timeline) step() {
	heap.Pop(&t.agenda).(event).run()
	t.wake()
}

// atOnce runs something, and with it all the work that it starts.
func (t *timeline) atOnce(run func()) {
	agenda, waiters := t.agenda, t.waiters
	t.agenda, t.waiters = nil, nil
	run()
	t.drain()
	t.agenda, t.waiters = agenda, append(waiters, t.waiters...)
}

type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }

func (a agenda) Less(i, j int) bool {
	if a[i].due.Equal(a[j].due) {
		return a[i].serial < a[j].serial
	}
	return a[i].due.Before(a[j].due)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
