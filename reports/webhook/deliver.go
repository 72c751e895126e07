package webhook

import (
	"context"
	"errors"
	"time"

	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reports/site"
)

const (
	// leaseWait is how long a run waits for another that is delivering, and sendingTime how long it sends itself.
	leaseWait, sendingTime = 20 * time.Second, time.Minute
	// closingTime is for noting what was sent, and freeing the lease.
	closingTime = 30 * time.Second
)

// Journal is where the outbox is kept.
type Journal interface {
	// HasQueued reports whether a message waited when the ledger was last read or written.
	HasQueued() bool
	// Queued reads the waiting messages afresh.
	Queued(ctx context.Context) ([]Queued, error)
	// Dequeue takes messages out.
	Dequeue(ctx context.Context, ids []string) error
}

// Delivery empties one fleet's outbox.
type Delivery struct {
	Receiver *Receiver
	Journal  Journal
	// Leases and Identity give the lease that keeps runs which overlap from both sending a message.
	Leases   execute.Leases
	Identity string
	// Link returns the address of a page, or "".
	Link func(site.Page) string
}

// Run sends the waiting messages in order, and stops at the first that the receiver does not accept.
func (d Delivery) Run(ctx context.Context) error {
	if !d.Journal.HasQueued() {
		return nil
	}
	lease, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	sent, err := d.send(ctx, lease)
	// Also after a signal: what is sent and not noted would be sent again.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if len(sent) > 0 {
		err = errors.Join(err, d.Journal.Dequeue(closing, sent))
	}
	return errors.Join(err, lease.Release(closing))
}

func (d Delivery) acquire(ctx context.Context) (lease execute.Lease, err error) {
	err = retry.Policy{Wait: 200 * time.Millisecond, MaxWait: 2 * time.Second, Patience: leaseWait}.Do(ctx, func() (err error) {
		lease, err = d.Leases.Acquire(ctx, "webhook "+d.Identity)
		if errors.Is(err, execute.ErrLeaseTaken) {
			return retry.Transient(errors.New("another run is sending them"), 0)
		}
		return err
	})
	return lease, err
}

func (d Delivery) send(ctx context.Context, lease execute.Lease) (sent []string, err error) {
	queue, err := d.Journal.Queued(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, sendingTime, errors.New("this pass's time for sending is up"))
	defer cancel()
	for _, q := range queue {
		if err := errors.Join(context.Cause(ctx), lease.Held()); err != nil {
			return sent, err
		}
		m := q.Message
		m.URL = d.Link(q.Page)
		if m.URL != "" {
			m.Text += "\n" + m.URL
		}
		// A POST that is cut short may have arrived all the same.
		if err := d.Receiver.post(context.WithoutCancel(ctx), m); err != nil {
			return sent, err
		}
		sent = append(sent, m.ID)
	}
	return sent, nil
}
