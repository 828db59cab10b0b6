package cfn

import (
	"context"
	"slices"
	"time"

	"cfnkube/internal/cfn/step"
)

// operate runs the plan from the step at which the last call stopped.
func (in *invocation[M]) operate(work, tidy context.Context, planner func(*Call[M]) (step.Plan, error)) (Response, error) {
	plan, err := planner(&in.call)
	if err != nil {
		return Response{}, err
	}
	if plan.Close != nil {
		defer plan.Close(tidy)
	}
	progress := in.call.progress
	// Any step may run again, so a name that this build does not know starts the plan over.
	resume := max(0, slices.IndexFunc(plan.Steps, func(s step.Step) bool { return s.Name == progress.Step }))
	for i, current := range plan.Steps[resume:] {
		progress.enter(current.Name)
		if i > 0 && step.OutOfTime(work) {
			return in.yield("", shortestDelay), nil
		}
		outcome, err := in.poll(work, plan, current)
		switch outcome {
		case done:
			in.journal.add("step %s is done", current.Name)
		case keepWaiting:
			return in.yield(err.Error(), callbackDelay(progress.waitedFor(err, in.options.Now()), err)), nil
		case giveUp:
			in.giveUp(current, err)
		default:
			failure := final(in.classify(err))
			if plan.OnFailure != nil {
				plan.OnFailure(tidy, failure)
			}
			return Response{}, failure
		}
		if outcome == giveUp && current.IsPrecondition {
			break
		}
	}
	if plan.OnSuccess != nil {
		plan.OnSuccess()
	}
	in.saveNotes(tidy)
	return in.success(), nil
}

// poll runs a step until it has an outcome, or should be tried again in a later call.
// The error says what the step waits for, or why it has failed.
func (in *invocation[M]) poll(ctx context.Context, plan step.Plan, current step.Step) (outcome, error) {
	progress := in.call.progress
	for {
		run := current.Run
		if progress.LastTry && current.LastTry != nil {
			run = current.LastTry
		}
		answer := step.Guard(func() error { return run(ctx) })
		if plan.IsRollback != nil && plan.IsRollback() {
			progress.RollingBack = true
		}
		now := in.options.Now()
		outcome, err := progress.judge(answer, now, rules{
			timeOut:         plan.TimeOut(),
			continueOnError: progress.RollingBack || current.ContinueOnError != nil && current.ContinueOnError(),
		})
		if outcome == giveUp && current.LastTry != nil && !progress.LastTry {
			progress.LastTry, progress.WaitingSince, progress.PhaseSince = true, now, now
			continue
		}
		if outcome != keepWaiting {
			return outcome, err
		}
		if waited := progress.waitedFor(err, now); waited >= in.options.PollFor || !pause(ctx, waited, err) {
			return keepWaiting, err
		}
	}
}

// giveUp notes each thing that the step could not do.
func (in *invocation[M]) giveUp(given step.Step, answer error) {
	in.call.progress.GaveUpOn = digestOf(answer)
	for _, cause := range step.Split(answer) {
		if failure := in.classify(cause); given.FailureNote != "" {
			in.call.Notes.Add(given.FailureNote + ": " + failure.Message + ".")
		} else {
			in.call.Notes.PassOver(failure)
		}
	}
}

// final gives a fault that outlasted its retries a code that CloudFormation does not retry.
func final(failure *step.Error) *step.Error {
	if Retriable(errorCodes[failure.Class]) {
		return &step.Error{Class: step.Failed, Message: failure.Message}
	}
	return failure
}

// yield carries the whole model, write-only values too, because it becomes the next call's input.
func (in *invocation[M]) yield(reason string, seconds int) Response {
	in.call.progress.Notes = in.call.Notes.List()
	in.call.progress.Incomplete = in.call.Notes.IsIncomplete()
	return Response{
		Status:          InProgress,
		Message:         reason,
		Model:           in.encode(in.call.Model),
		CallbackContext: in.call.progress.encode(),
		CallbackDelay:   seconds,
	}
}

// retryInCall serves Read, which cannot yield.
func retryInCall(ctx context.Context, limit time.Duration, attempt func() error) error {
	began := time.Now()
	for {
		err := attempt()
		if waited := time.Since(began); !step.IsRetryable(err) || waited >= limit || !pause(ctx, waited, err) {
			return err
		}
	}
}
