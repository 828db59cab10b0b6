package step

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
)

// Pending is the answer "not yet". Its reason becomes the progress message.
type Pending struct {
	Reason string
	// Untimed is set for a wait that is cfnkube's own doing. The operation's TimeOut starts after it.
	Untimed bool
	// Blocked is set for a wait that may never end, such as one for a finalizer. A rollback soon gives it up.
	Blocked bool
	// Unfinished is set if nothing is awaited: the call has run out of time with work left.
	Unfinished bool
	// Watch, if set, tells when the step is worth another try.
	Watch Watch
	// Phase, if set, tells this wait from the step's earlier ones. It goes into the callback context.
	Phase string
}

// A Watch blocks until what is awaited may have happened, and then reports true.
// It reports false if it cannot tell, or once the context has ended.
type Watch func(context.Context) bool

func (p *Pending) Error() string { return p.Reason }

// NotYet answers that the step must run again.
func NotYet(format string, args ...any) error {
	return &Pending{Reason: fmt.Sprintf(format, args...)}
}

// Untimed is NotYet for a wait that does not count against the user's TimeOut.
func Untimed(format string, args ...any) error {
	return &Pending{Reason: fmt.Sprintf(format, args...), Untimed: true}
}

// Unfinished is NotYet for work that the next call goes on with.
func Unfinished(format string, args ...any) error {
	return &Pending{Reason: fmt.Sprintf(format, args...), Unfinished: true}
}

// AsBlocked marks an ordinary wait as one that may never end. Other answers pass unchanged.
func AsBlocked(err error) error {
	pending, ok := errors.AsType[*Pending](err)
	if !ok || pending.Untimed || pending.Unfinished {
		return err
	}
	blocked := *pending
	blocked.Blocked = true
	return &blocked
}

// Watched gives a wait its Watch. Other answers pass unchanged.
func Watched(err error, watch Watch) error {
	pending, ok := errors.AsType[*Pending](err)
	if !ok {
		return err
	}
	watched := *pending
	watched.Watch = watch
	return &watched
}

// InPhase names a wait, for a step that waits for one thing after another. Each name gets a back-off of its own.
// It goes in front of a name that the wait has already. Other answers pass unchanged.
func InPhase(name string, err error) error {
	pending, ok := errors.AsType[*Pending](err)
	if !ok {
		return err
	}
	named := *pending
	named.Phase = path.Join(name, pending.Phase)
	return &named
}

// LastWatch returns that of the last answer which has one. Its work began last, and so is the likeliest to end a wait for all.
func LastWatch(answers []error) Watch {
	for _, answer := range slices.Backward(answers) {
		if pending, ok := errors.AsType[*Pending](answer); ok && pending.Watch != nil {
			return pending.Watch
		}
	}
	return nil
}

// IsUntimed reports whether err is a wait made by Untimed.
func IsUntimed(err error) bool {
	pending, ok := errors.AsType[*Pending](err)
	return ok && pending.Untimed
}

// IsUnfinished reports whether err was made by Unfinished.
func IsUnfinished(err error) bool {
	pending, ok := errors.AsType[*Pending](err)
	return ok && pending.Unfinished
}
