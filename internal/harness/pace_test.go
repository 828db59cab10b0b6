package harness

import (
	"fmt"
	"testing"
	"time"

	"cfnkube/internal/cfn"
)

func TestPace(t *testing.T) {
	const (
		outage      = `{"failingSince": "2026-01-01T00:00:00Z", "retryFor": 300000000000}`
		unknownKind = `{"failingSince": "2026-01-01T00:00:00Z", "retryFor": 30000000000}`
		healed      = `{"retryFor": 300000000000}`
		poll        = 50 * time.Millisecond
	)
	for _, test := range []struct {
		message, context string
		wait             wait
		hurry            bool
		sleep, skip      time.Duration
	}{
		{message: "", skip: time.Second},
		{message: "Job/a/b: not finished", sleep: poll},
		{message: "Job/a/b: not finished", context: healed, sleep: poll},
		{message: "Job/a/b: not finished", hurry: true, skip: time.Minute},
		{message: "Job/a/b: not finished", wait: wait{lasted: 10 * time.Second}, sleep: time.Second},
		{message: "Job/a/b: not finished", wait: wait{lasted: 30 * time.Second}, skip: time.Minute},
		{message: "container main is in ImagePullBackOff", wait: wait{skipped: 3 * time.Minute}, skip: 6 * time.Minute},
		{message: "PersistentVolumeClaim/a/b waits for its finalizers: kubernetes.io/pvc-protection, foregroundDeletion", sleep: poll},
		{message: "ConfigMap/a/b waits for its finalizers: foregroundDeletion, example.com/hold", skip: time.Minute},
		{message: "the API server is unavailable", context: outage, skip: 100 * time.Second},
		{message: "the API server is unavailable", context: outage, wait: wait{disturbed: true}, skip: time.Second},
		{message: "the cluster does not serve the kind Widget", context: unknownKind, sleep: 100 * time.Millisecond, skip: 6 * time.Second},
		{message: "waiting for the relay function", hurry: true, sleep: poll},
		{message: "another call is working on it", sleep: 10 * time.Millisecond, skip: 10 * time.Second},
	} {
		test.wait.response = cfn.Response{Status: cfn.InProgress, Message: test.message, CallbackContext: fmt.Appendf(nil, `{"progress": %q}`, test.context)}
		if sleep, skip := pace(test.wait, test.hurry, 30*time.Second); sleep != test.sleep || skip != test.skip {
			t.Errorf("%q: sleeps %s and skips %s, want %s and %s", test.message, sleep, skip, test.sleep, test.skip)
		}
	}
}
