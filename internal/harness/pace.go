package harness

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"cfnkube/internal/cfn"
	"cfnkube/internal/cfn/step"
)

// wait is an answer after which CloudFormation calls again.
type wait struct {
	response cfn.Response
	// lasted is the real time for which the message has been the same, and skipped the time passed meanwhile.
	lasted, skipped time.Duration
	// disturbed is set if the harness itself may have caused the wait.
	disturbed bool
}

var (
	// hopeless matches the waits that no controller of local mode will end.
	hopeless = regexp.MustCompile(`BackOff|ErrImage|exceeded quota|webhook \S+ does not answer|another client is working`)
	// finalizers finds the list of those that an object waits for.
	finalizers = regexp.MustCompile(`waits for its finalizers: ((?:[\w./-]+(?:, )?)+)`)
	// builtIn matches the finalizers that Kubernetes, kwok or the handler itself removes.
	builtIn = regexp.MustCompile(`^[^/]*$|(kubernetes|k8s|cfnkube)\.io/`)
)

// pace says how long to sleep before the next call, and how far to move the clock on top of that.
func pace(w wait, hurry bool, patience time.Duration) (sleep, skip time.Duration) {
	message, retryFor := w.response.Message, retryLimit(w.response)
	switch {
	case message == "" || w.disturbed || w.response.Status != cfn.InProgress:
		return 0, time.Duration(max(w.response.CallbackDelay, 1)) * time.Second
	case isAboutRelay(message):
		return 50 * time.Millisecond, 0
	case isAboutLease(message):
		return 10 * time.Millisecond, 10 * time.Second
	case retryFor > step.Briefly:
		return 0, retryFor / 3
	case retryFor > 0:
		// A kind or a namespace may be on its way from another resource.
		return 100 * time.Millisecond, retryFor / 5
	case hurry || isHopeless(message) || w.lasted >= patience:
		// The steps grow, so that a short TimeOut is not overshot by much and a long one takes few calls.
		return 0, max(time.Minute, 2*w.skipped)
	default:
		return min(max(w.lasted/4, 50*time.Millisecond), time.Second), 0
	}
}

// retryLimit is how long the handler will retry the fault that it has met, or 0 if it has met none.
func retryLimit(response cfn.Response) time.Duration {
	var progress struct {
		FailingSince time.Time     `json:"failingSince"`
		RetryFor     time.Duration `json:"retryFor"`
	}
	var envelope struct{ Progress string }
	_ = json.Unmarshal(response.CallbackContext, &envelope)
	if json.Unmarshal([]byte(envelope.Progress), &progress) != nil || progress.FailingSince.IsZero() {
		return 0
	}
	return progress.RetryFor
}

func isHopeless(message string) bool {
	if match := finalizers.FindStringSubmatch(message); match != nil {
		for name := range strings.SplitSeq(match[1], ", ") {
			if !builtIn.MatchString(name) {
				return true
			}
		}
	}
	return hopeless.MatchString(message)
}

func isAboutRelay(message string) bool {
	return strings.HasPrefix(message, "waiting for the relay") || strings.HasPrefix(message, "waiting for Lambda")
}

// isAboutLease is true where CloudFormation would sit out a lease that was not given up.
func isAboutLease(message string) bool { return strings.HasPrefix(message, "another call") }
