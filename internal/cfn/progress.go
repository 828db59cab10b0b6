package cfn

import (
	"encoding/json"
	"errors"
	"time"

	"cfnkube/internal/cfn/step"
)

const (
	contextFormat      = 1
	longestUntimedWait = 50 * time.Minute
)

// envelope is the callback context. It has one member, of text, since CloudFormation may turn numbers and booleans into other types.
type envelope struct {
	Progress string `json:"progress"`
}

// progress is what the envelope holds. A context without an envelope is the progress itself.
type progress struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Token is the first call's. Nothing promises that CloudFormation sends the same one with each callback.
	Token string `json:"token,omitempty"`
	// Step is empty until the first step has run.
	Step         string    `json:"step,omitempty"`
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	// Phase is that of the step's latest wait. The polls' back-off counts from PhaseSince.
	Phase      string    `json:"phase,omitempty"`
	PhaseSince time.Time `json:"phaseSince,omitzero"`
	// RetryFor is that of the fault that FailingSince times.
	RetryFor time.Duration `json:"retryFor,omitempty"`
	// UntimedSince and UntimedUntil bound the latest wait that does not count against the TimeOut.
	UntimedSince time.Time  `json:"excusedSince,omitzero"`
	UntimedUntil time.Time  `json:"excusedUntil,omitzero"`
	Memo         string     `json:"memo,omitempty"`
	Memos        step.Memos `json:"memos,omitempty"`
	Notes        []string   `json:"notes,omitempty"`
	// Incomplete is set once a rollback has passed over something.
	Incomplete bool `json:"incomplete,omitempty"`
	// RollingBack is set once the operation is known to be a rollback.
	RollingBack bool `json:"rollingBack,omitempty"`
	// LastTry is set while the step's LastTry runs in place of its Run.
	LastTry bool `json:"lastTry,omitempty"`
	// GaveUpOn is a digest of the answer of the latest step that was given up.
	GaveUpOn string `json:"gaveUpOn,omitempty"`

	first bool
}

func decodeProgress(encoded json.RawMessage, now time.Time) (*progress, error) {
	var wrapped envelope
	if json.Unmarshal(encoded, &wrapped) == nil && wrapped.Progress != "" {
		encoded = json.RawMessage(wrapped.Progress)
	}
	var p progress
	if len(encoded) > 0 && json.Unmarshal(encoded, &p) != nil {
		return nil, step.Fail(step.Invalid, "the callback context is not one of this type's")
	}
	switch p.Format {
	case 0:
		return &progress{Format: contextFormat, Started: now, first: true}, nil
	case contextFormat:
		return &p, nil
	default:
		return nil, step.Fail(step.Invalid, "the operation was begun by a newer version of this type; make that version the default again")
	}
}

func (p *progress) encode() json.RawMessage {
	return mustEncode(envelope{Progress: string(mustEncode(p))})
}

func (p *progress) enter(name string) {
	if p.Step != name {
		p.Step, p.Memo, p.Memos, p.LastTry = name, "", nil, false
		p.WaitingSince, p.FailingSince, p.UntimedSince = time.Time{}, time.Time{}, time.Time{}
		p.Phase, p.PhaseSince = "", time.Time{}
	}
}

// waitedFor returns how long the step has waited for what it awaits now.
// An answer that names no phase, such as a fault, goes on with the latest.
func (p *progress) waitedFor(answer error, now time.Time) time.Duration {
	pending, isPending := errors.AsType[*step.Pending](answer)
	if isPending && pending.Phase != "" && pending.Phase != p.Phase {
		p.Phase, p.PhaseSince = pending.Phase, now
	}
	return since(&p.PhaseSince, now)
}

// since returns how long ago the moment was, and sets it to now if it is unset.
func since(moment *time.Time, now time.Time) time.Duration {
	if moment.IsZero() {
		*moment = now
	}
	return now.Sub(*moment)
}

// outlasts reports whether a fault has had its time. One with another allowance gets a clock of its own.
func (p *progress) outlasts(now time.Time, retryFor time.Duration) bool {
	if retryFor != p.RetryFor {
		p.RetryFor, p.FailingSince = retryFor, now
	}
	return since(&p.FailingSince, now) >= retryFor
}

// overrun returns the limit that the operation has passed, or 0.
func (p *progress) overrun(now time.Time, timeOut time.Duration, untimed bool) time.Duration {
	if untimed {
		if p.UntimedUntil = now; since(&p.UntimedSince, now) >= longestUntimedWait {
			return longestUntimedWait
		}
		return 0
	}
	p.UntimedSince = time.Time{}
	if now.Sub(p.Started) >= timeOut && now.Sub(p.UntimedUntil) >= timeOut {
		return timeOut
	}
	return 0
}
