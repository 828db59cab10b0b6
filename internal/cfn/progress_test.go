package cfn

import (
	"testing"
	"time"

	"cfnkube/internal/cfn/step"
)

func TestEachPhaseHasABackOffOfItsOwn(t *testing.T) {
	in := func(phase string) error { return step.InPhase(phase, step.NotYet("waiting")) }
	unnamed, throttled := step.NotYet("waiting"), step.Retry(step.Throttled, time.Hour, "throttled")
	for _, row := range []struct {
		name string
		// The answers come a minute apart, each in a call of its own.
		answers []error
		want    time.Duration
	}{
		{"a step with one wait", []error{unnamed, unnamed, unnamed}, 2 * time.Minute},
		{"the same phase", []error{in("a"), in("a"), in("a")}, 2 * time.Minute},
		{"the next phase", []error{in("a"), in("a"), in("b")}, 0},
		{"which then backs off too", []error{in("a"), in("b"), in("b")}, time.Minute},
		{"a first phase after a wait for a lease", []error{step.Untimed("lease"), in("a")}, 0},
		{"a fault in between", []error{in("a"), throttled, in("a")}, 2 * time.Minute},
		{"a fault, whatever its name", []error{in("a"), step.InPhase("b", throttled)}, time.Minute},
		{"a phase within a phase", []error{step.InPhase("a", in("removal")), in("a")}, 0},
		{"the same within another", []error{step.InPhase("a", in("removal")), step.InPhase("b", in("removal"))}, 0},
		{"a wait that may never end", []error{step.AsBlocked(in("a")), step.AsBlocked(in("b"))}, 0},
	} {
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		var context []byte
		var got time.Duration
		for _, answer := range row.answers {
			p, err := decodeProgress(context, now)
			if err != nil {
				t.Fatal(err)
			}
			got = p.waitedFor(answer, now)
			context, now = p.encode(), now.Add(time.Minute)
		}
		if got != row.want {
			t.Errorf("%s: waited for %s, want %s", row.name, got, row.want)
		}
	}
}

func TestEachStepHasABackOffOfItsOwn(t *testing.T) {
	var p progress
	now, answer := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), step.InPhase("a", step.NotYet("waiting"))
	p.enter("first")
	p.waitedFor(answer, now)
	p.enter("second")
	if got := p.waitedFor(answer, now.Add(time.Minute)); got != 0 {
		t.Errorf("waited for %s", got)
	}
}
