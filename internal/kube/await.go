package kube

import (
	"context"
	"errors"

	"cfnkube/internal/cfn/step"
)

// Await looks at each object once, and answers for one that does not pass, with what the cluster says about it.
func (c *Client) Await(ctx context.Context, refs []Ref, mayBeGone func(Ref) bool, test Test) error {
	err := step.Each(refs, func(ref Ref) error {
		live, err := c.Get(ctx, ref)
		if err != nil || live == nil && mayBeGone(ref) {
			return err
		}
		if live == nil {
			return step.Retry(step.Failed, step.Briefly, "%s has been deleted", ref)
		}
		if err := test(live); err != nil {
			return &verdict{error: err, live: live}
		}
		return nil
	})
	if first, ok := errors.AsType[*verdict](err); ok {
		return c.Diagnose(ctx, first.live, first.error)
	}
	return err
}

// verdict puts off the diagnosis, which takes requests, until one object has been chosen to report.
type verdict struct {
	error
	live *Object
}

func (v *verdict) Unwrap() error { return v.error }
