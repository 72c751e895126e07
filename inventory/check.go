package inventory

import "context"

type checkKey struct{}

// failedCheck is the cause with which a failed Check ends its operation.
type failedCheck struct{ error }

// Run calls do with a context in which BeforeWrite runs the operation's Check.
// A Check that fails ends that context, and its error is the one returned.
func (op Operation) Run(ctx context.Context, do func(context.Context) (done bool, err error)) (bool, error) {
	if op.Check == nil {
		return do(ctx)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done, err := do(context.WithValue(running, checkKey{}, func() error {
		err := op.Check(ctx)
		if err != nil {
			stop(failedCheck{err})
		}
		return err
	}))
	if failed, ok := context.Cause(running).(failedCheck); ok { //nolint:errorlint // only this function makes one, and never wraps it
		return false, failed.error
	}
	return done, err
}

// BeforeWrite runs the Check of the operation that ctx belongs to, if any. A client calls
// it before every attempt of every write, after any wait, and sends nothing if it fails.
func BeforeWrite(ctx context.Context) error {
	if check, ok := ctx.Value(checkKey{}).(func() error); ok {
		return check()
	}
	return nil
}
