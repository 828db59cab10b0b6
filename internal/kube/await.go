package kube

import (
	"context"
	"errors"
	"sync"

	"cfnkube/internal/cfn/step"
)

// Awaited is what a wait is for.
type Awaited struct {
	Targets   []Target
	Test      Test
	MayBeGone func(Ref) bool
	// Wanting is told of each object that does not pass, with its place among the targets. Its calls do not overlap.
	Wanting func(place int, live *Object, answer error)
}

// Await looks at each object once, and answers for one that does not pass, with what the cluster says about it.
func (c *Client) Await(ctx context.Context, awaited Awaited) error {
	var mutex sync.Mutex
	// Only the first object that has failed, or else the first that is not ready, can be reported. No other is kept.
	first := map[bool]*verdict{}
	answers := c.EachLive(ctx, awaited.Targets, func(place int, live *Object) error {
		ref := awaited.Targets[place].Ref
		if live == nil && awaited.MayBeGone(ref) {
			return nil
		}
		if live == nil {
			return step.Retry(step.Failed, step.Briefly, "%s has been deleted", ref)
		}
		answer := awaited.Test(live)
		if answer == nil {
			return nil
		}
		mutex.Lock()
		defer mutex.Unlock()
		awaited.Wanting(place, live, answer)
		answer = step.Watched(answer, c.WatchUntil(live, awaited.Test))
		mayHeal := step.IsRetryable(answer)
		if earlier := first[mayHeal]; earlier != nil && earlier.place < place {
			return answer
		} else if earlier != nil {
			earlier.live = nil
		}
		first[mayHeal] = &verdict{error: answer, place: place, live: live}
		return first[mayHeal]
	})
	err := step.Worst(answers)
	if worst, ok := errors.AsType[*verdict](err); ok {
		return step.Watched(c.Diagnose(ctx, worst.live, worst.error), step.LastWatch(answers))
	}
	return err
}

// verdict puts off the diagnosis, which takes requests, until one object has been chosen to report.
type verdict struct {
	error
	place int
	live  *Object
}

func (v *verdict) Unwrap() error { return v.error }
