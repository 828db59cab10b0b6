package cfn

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cfnkube/internal/cfn/step"
)

func TestPollsBackOffWithJitter(t *testing.T) {
	for _, row := range []struct {
		answer         error
		waited, around time.Duration
	}{
		{step.NotYet("not ready"), 0, 10 * time.Millisecond},
		{step.NotYet("not ready"), 200 * time.Millisecond, 50 * time.Millisecond},
		{step.Untimed("relay"), 0, 50 * time.Millisecond},
		{step.NotYet("not ready"), 3 * time.Second, 300 * time.Millisecond},
		{step.Untimed("relay"), 3 * time.Second, time.Second},
		{step.Retry(step.Throttled, time.Minute, "throttled"), 3 * time.Second, time.Second},
		{step.NotYet("not ready"), time.Hour, 2 * time.Second},
	} {
		delays := make([]time.Duration, 200)
		for i := range delays {
			delays[i] = pollDelay(row.waited, row.answer)
		}
		if least, most := slices.Min(delays), slices.Max(delays); least < row.around/2 || most > row.around*3/2 || most-least < row.around/2 {
			t.Errorf("%+v: the delays are from %s to %s", row, least, most)
		}
	}
}

func TestOnlyAWaitLengthensACallbacksDelay(t *testing.T) {
	for _, row := range []struct {
		answer error
		waited time.Duration
		want   int
	}{
		{step.NotYet("not ready"), 0, 1},
		{step.NotYet("not ready"), time.Minute, 6},
		{step.NotYet("not ready"), time.Hour, 15},
		{step.Retry(step.Throttled, time.Minute, "throttled"), time.Minute, 6},
		{step.Unfinished("objects are left"), time.Hour, 1},
	} {
		if got := callbackDelay(row.waited, row.answer); got != row.want {
			t.Errorf("%+v: got %d", row, got)
		}
	}
}

func TestAWatchEndsAPause(t *testing.T) {
	const waited = 3 * time.Second
	wakesAfter := func(delay time.Duration) step.Watch {
		return func(ctx context.Context) bool {
			select {
			case <-time.After(delay):
				return true
			case <-ctx.Done():
				return false
			}
		}
	}
	for name, row := range map[string]struct {
		watch       step.Watch
		least, most time.Duration
	}{
		"no watch":          {nil, 150 * time.Millisecond, 450 * time.Millisecond},
		"a change":          {wakesAfter(time.Millisecond), time.Millisecond, time.Millisecond},
		"no change":         {wakesAfter(time.Hour), watchedPoll, watchedPoll},
		"a watch is denied": {func(context.Context) bool { return false }, 150 * time.Millisecond, 450 * time.Millisecond},
		"a watch panics":    {func(context.Context) bool { panic("broken") }, 150 * time.Millisecond, 450 * time.Millisecond},
	} {
		// The bubble's clock is not the machine's.
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			ctx := step.WithBudget(t.Context(), step.Budget{Now: time.Now})
			pause(ctx, waited, step.AsBlocked(step.Watched(step.NotYet("not ready"), row.watch)))
			if took := time.Since(began); took < row.least || took > row.most {
				t.Errorf("%s: the pause took %s", name, took)
			}
		})
	}
}
