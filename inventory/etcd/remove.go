package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"unmoor.dev/unmoor/internal/retry"
	"unmoor.dev/unmoor/inventory"
)

const changeTimeout = 10 * time.Second

// patient outlasts an election and the five seconds for which etcd wants its members to have been connected.
var patient = retry.Policy{Wait: 500 * time.Millisecond, MaxWait: 500 * time.Millisecond, Patience: 15 * time.Second}

var errLastVoter = fmt.Errorf("%w: it is the last voting member", inventory.ErrInUse)

// Do carries out Delete, which removes a member by its ID. A leader first hands
// over, to Other if that is a healthy voter. Members leave one at a time. When
// etcd refuses for the sake of its quorum, the error is inventory.ErrInUse.
func (c *Cluster) Do(ctx context.Context, op inventory.Operation) (done bool, err error) {
	if op.Verb != inventory.Delete || op.Target == nil || op.Target.Kind != inventory.EtcdMember {
		return false, fmt.Errorf("etcd can only delete a member: %w", errors.ErrUnsupported)
	}
	c.removing.Lock()
	defer c.removing.Unlock()
	return op.Run(ctx, func(ctx context.Context) (bool, error) {
		var last error
		err := patient.Do(ctx, func() error {
			err := c.remove(ctx, op)
			if err == nil || errors.Is(err, errLastVoter) || errors.Is(err, inventory.ErrCredentials) || errors.Is(err, inventory.ErrForbidden) {
				return err
			}
			// An attempt that was cut short says less than the refusal before it.
			if last == nil || ctx.Err() == nil {
				last = err
			}
			return retry.Transient(last, 0)
		})
		if err != nil {
			return false, fmt.Errorf("remove etcd member %s: %w", op.Target.Label(), err)
		}
		return true, nil
	})
}

// remove starts from a fresh survey, as leadership and health change between attempts.
func (c *Cluster) remove(ctx context.Context, op inventory.Operation) error {
	members, err := c.survey(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(members, func(m member) bool { return m.id() == op.Target.ID })
	if at < 0 {
		return nil
	}
	leaving := members[at]
	voters := slices.DeleteFunc(members, func(m member) bool { return m.IsLearner || m.ID == leaving.ID })
	if len(voters) == 0 {
		return errLastVoter
	}
	survivors := slices.DeleteFunc(slices.Clone(voters), func(m member) bool { return !m.healthy() })
	// etcd checks this too, but only with strict-reconfig-check, and after leadership has moved.
	if len(survivors) == 0 || !leaving.IsLearner && leaving.answer != nil && 2*len(survivors) <= len(voters) {
		return fmt.Errorf("%w: only %d of the %d voters that would remain are healthy", inventory.ErrInUse, len(survivors), len(voters))
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	through := survivors[max(0, slices.IndexFunc(survivors, member.leads))]
	if leaving.leads() {
		through = survivors[max(0, slices.IndexFunc(survivors, func(m member) bool { return op.Other != nil && m.id() == op.Other.ID }))]
		if err := inventory.BeforeWrite(ctx); err != nil {
			return err
		}
		_, err := etcdserverpb.NewMaintenanceClient(leaving.answer.conn).MoveLeader(ctx, &etcdserverpb.MoveLeaderRequest{TargetID: through.ID})
		if err != nil {
			return explain("move leadership to "+through.Name, err)
		}
	}
	if err := inventory.BeforeWrite(ctx); err != nil {
		return err
	}
	_, err = etcdserverpb.NewClusterClient(through.answer.conn).MemberRemove(ctx, &etcdserverpb.MemberRemoveRequest{ID: leaving.ID})
	if err == nil || errors.Is(rpctypes.Error(err), rpctypes.ErrMemberNotFound) {
		return nil
	}
	return explain("through "+through.Name, err)
}

func explain(action string, err error) error {
	if kind := classify(err); kind != nil {
		return fmt.Errorf("%s: %w: %w", action, kind, rpctypes.Error(err))
	}
	return fmt.Errorf("%s: %w", action, rpctypes.Error(err))
}
