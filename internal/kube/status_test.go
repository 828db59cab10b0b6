package kube

import (
	"reflect"
	"strings"
	"testing"

	"cfnkube/internal/cfn/step"
)

func widgetWith(t *testing.T, status string) *Object {
	return objectFrom(t, "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: w, generation: 3}\nstatus: "+status)
}

// verdictOf is "passes", or "waits: " or "fails: " with the message.
func verdictOf(answer error) string {
	switch {
	case answer == nil:
		return "passes"
	case step.IsRetryable(answer):
		return "waits: " + answer.Error()
	default:
		return "fails: " + answer.Error()
	}
}

func TestAStatusOfAnyShapeIsJudgedOnWhatCanBeRead(t *testing.T) {
	const isReady = `conditions: [{type: Ready, status: "True"}]`
	for _, row := range []struct{ status, ready, condition string }{
		{`{observedGeneration: "3", ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: "2", ` + isReady + `}`, "waits: Widget generation is 3", "waits"},
		{`{observedGeneration: -1, ` + isReady + `}`, "waits", "waits"},
		{`{observedGeneration: 7c9f6d, ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: "5476898676", ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: 2.5, ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: {spec: 1}, ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: null, ` + isReady + `}`, "passes", "passes"},
		{`{observedGeneration: 7c9f6d, conditions: [{type: Ready, status: "False", message: no quorum}]}`, "waits: no quorum", "waits"},
		{`{observedGeneration: 3, conditions: [{type: Ready, status: "True", observedGeneration: "2"}]}`, "passes", "waits"},
		{`{conditions: [{type: Ready, status: true}]}`, "passes", "passes"},
		{`{conditions: [{type: Ready, status: false, reason: 503, message: {a: b}}]}`, "waits: 503", "waits"},
		{`{conditions: [{type: Ready, status: "false"}]}`, "waits: not ready", "waits"},
		{`{conditions: [text, null, [], {type: 7}, {type: Ready, status: "True"}]}`, "passes", "passes"},
		{`{conditions: {Ready: {status: "True"}}}`, "passes", "passes"},
		{`{conditions: {Ready: false, Synced: true}}`, "waits", "waits"},
		{`{conditions: {type: Ready, status: "False", reason: Starting}}`, "waits: Starting", "waits"},
		{`{conditions: {Stalled: {status: true, message: no such zone}}}`, "fails: no such zone", "waits"},
		{`{conditions: fine}`, "passes", "waits"},
		{`running`, "passes", "waits"},
		{`[a, b]`, "passes", "waits"},
		{`null`, "passes", "waits"},
	} {
		live := widgetWith(t, row.status)
		if got := verdictOf(Ready(live)); !strings.HasPrefix(got, row.ready) {
			t.Errorf("%s: Ready %s, want %s", row.status, got, row.ready)
		}
		if got := verdictOf(conditionTest("Ready", "")(live)); !strings.HasPrefix(got, row.condition) {
			t.Errorf("%s: condition=Ready %s, want %s", row.status, got, row.condition)
		}
		if !reflect.DeepEqual(live, widgetWith(t, row.status)) {
			t.Errorf("%s: the object has become %v", row.status, live)
		}
	}
}

func TestWaitForPathReadsAStatusOfAnyShape(t *testing.T) {
	const filter = `jsonpath={.status.conditions[?(@.type=="Ready")].status}=True`
	for _, row := range []struct{ test, status, want string }{
		{filter, `{conditions: {Ready: {status: "True"}}}`, "passes"},
		{filter, `{conditions: [{type: 7}, null, {type: Ready, status: true}]}`, "passes"},
		{filter, `{conditions: {Ready: false}}`, "waits"},
		{filter, `running`, "waits"},
		{"jsonpath={.status.conditions.Ready}=true", `{conditions: {Ready: true}}`, "passes"},
		{"jsonpath={.status}=running", `running`, "passes"},
		{"jsonpath={.status.observedGeneration}=3", `{observedGeneration: "3"}`, "passes"},
		{"jsonpath={.status.conditions}", `{}`, "waits"},
	} {
		waitFor, err := ParseWaitFor(row.test)
		if err != nil {
			t.Fatal(err)
		}
		if got := verdictOf(waitFor.Test(widgetWith(t, row.status))); !strings.HasPrefix(got, row.want) {
			t.Errorf("%s on %s %s, want %s", row.test, row.status, got, row.want)
		}
	}
	absent := objectFrom(t, "{apiVersion: example.test/v1, kind: Widget}")
	if waitFor, _ := ParseWaitFor("jsonpath={.status}"); waitFor.Test(absent) == nil {
		t.Error("an object without a status has passed for one with it")
	}
}
