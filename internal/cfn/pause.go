package cfn

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"cfnkube/internal/cfn/step"
)

const (
	usualPoll = 50 * time.Millisecond
	// A watch covers one object, so the others are still polled, only less often.
	watchedPoll = 500 * time.Millisecond
)

// The bounds of a callback's delay, in seconds.
const (
	shortestDelay = 1
	longestDelay  = 15
)

// pause waits between two polls, and reports whether the call may go on.
func pause(ctx context.Context, waited time.Duration, answer error) bool {
	delay := pollDelay(waited, answer)
	nextPoll := time.After(delay)
	if !isWokenWithin(ctx, max(delay, watchedPoll), answer) {
		select {
		case <-ctx.Done():
		case <-nextPoll:
		}
	}
	return !step.OutOfTime(ctx)
}

// isWokenWithin runs the answer's watch, if it has one.
func isWokenWithin(ctx context.Context, limit time.Duration, answer error) (isWoken bool) {
	pending, isPending := errors.AsType[*step.Pending](answer)
	if !isPending || pending.Watch == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The next poll meets the same panic, and reports it.
	_ = step.Guard(func() error {
		isWoken = pending.Watch(ctx)
		return nil
	})
	return isWoken
}

// pollDelay grows with the wait. It has jitter, so that resources which began together do not poll together.
func pollDelay(waited time.Duration, answer error) time.Duration {
	// Much that is awaited takes the cluster only a moment, so the first polls follow each other closely.
	delay := max(waited/10, min(max(waited, 10*time.Millisecond), usualPoll))
	if step.Is(answer, step.Throttled) || step.IsUntimed(answer) {
		// These polls spend the account's quotas, and mostly in vain.
		delay = max(waited/3, usualPoll)
	}
	delay = min(delay, 2*time.Second)
	return delay/2 + rand.N(delay)
}

// callbackDelay grows with the wait too. Work that is left goes on at once, since nothing happens to it between calls.
func callbackDelay(waited time.Duration, answer error) (seconds int) {
	if step.IsUnfinished(answer) {
		return shortestDelay
	}
	return min(max(int(waited.Seconds()/10), shortestDelay), longestDelay)
}
