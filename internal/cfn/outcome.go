package cfn

import (
	"errors"
	"time"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/identity"
)

const (
	// longestBlock is how long a step that may be given up waits for what may never come.
	longestBlock = 2 * time.Minute
	// longestLastTry ends a LastTry that makes no headway.
	longestLastTry = 5 * time.Minute
	// overtime is what each later step gets once one has used up the TimeOut and been given up.
	overtime = 30 * time.Second
)

// outcome is what an operation does about a step's answer.
type outcome int

const (
	done outcome = iota
	keepWaiting
	// giveUp notes the answer, and goes on with the next step.
	giveUp
	fail
)

type rules struct {
	timeOut time.Duration
	// continueOnError is set for every step of a rollback.
	continueOnError bool
}

// judge is the one rule for errors, and so for the rollbacks of all four types: wait for what may heal,
// pass over what does not, and complete. It moves the context's clocks, and changes nothing else.
func (p *progress) judge(answer error, now time.Time, rules rules) (outcome, error) {
	if answer == nil {
		return done, nil
	}
	pending, isPending := errors.AsType[*step.Pending](answer)
	waited := since(&p.WaitingSince, now)

	exhausted := false
	if isPending {
		p.FailingSince = time.Time{}
	} else {
		exhausted = p.outlasts(now, retryTimeOf(answer))
	}
	overrun := p.overrun(now, rules.timeOut, isPending && pending.Untimed)
	if p.GaveUpOn != "" && waited < overtime {
		overrun = 0
	}

	if !rules.continueOnError {
		switch {
		case exhausted:
			return fail, answer
		case overrun > 0:
			return fail, step.Fail(step.TimedOut, "timed out after %.0f min: %s", overrun.Minutes(), answer)
		default:
			return keepWaiting, answer
		}
	}

	unfinished := step.IsUnfinished(answer)
	switch {
	case p.LastTry && unfinished && waited < longestLastTry:
		return keepWaiting, answer
	case p.LastTry, exhausted, overrun > 0:
		return giveUp, answer
	case digestOf(answer) == p.GaveUpOn && !unfinished:
		// An earlier step has waited for this already.
		return giveUp, answer
	case isPending && pending.Blocked && waited >= min(longestBlock, rules.timeOut/2):
		return giveUp, answer
	default:
		return keepWaiting, answer
	}
}

// digestOf stands for an answer in the callback context, since the text of an unexpected error may hold a secret.
func digestOf(answer error) string { return identity.Digest(answer.Error())[:16] }

func retryTimeOf(answer error) time.Duration {
	if failure, ok := errors.AsType[*step.Error](answer); ok {
		return failure.RetryFor
	}
	return 0
}
