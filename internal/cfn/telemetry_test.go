package cfn

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"cfnkube/internal/cfn/usage"
	"cfnkube/internal/transport"
)

// logOf makes one call, and returns what it sent to CloudWatch.
func logOf(t *testing.T, request Request) string {
	aws, b := newFakeAWS(t), benchOf(answers(nil))
	b.endpoint = aws.url
	request.Data.ProviderCredentials, request.Data.LogGroupName = &Credentials{AccessKeyID: "key", SecretAccessKey: "s"}, "group"
	b.call(request)
	return aws.telemetry.String()
}

func TestTheLogEndsWithTheCallsUsage(t *testing.T) {
	for memory, limit := range map[string]string{"256": "256 MiB", "": "unknown"} {
		t.Setenv(usage.MemoryVariable, memory)
		lastEvent := regexp.MustCompile(`"usage: took \d+ ms, peak [1-9]\d* MiB, limit ` + limit + `"[^{]*\]`)
		if log := logOf(t, requestOf(Read, `{"ID": "made"}`)); !lastEvent.MatchString(log) {
			t.Errorf("with the limit %q: %q", memory, log)
		}
	}
}

func TestTheLogSaysHowCloudFormationCalled(t *testing.T) {
	for _, row := range []struct {
		token      string
		isRollback bool
	}{{"token-1", false}, {"token-2", false}, {"token-1", true}} {
		request := updateRequest(row.isRollback)
		request.BearerToken, request.CallbackContext = row.token, (&progress{Format: contextFormat, Token: "token-1"}).encode()
		log := logOf(t, request)
		if strings.Contains(log, "the bearer token differs") != (row.token != "token-1") ||
			strings.Contains(log, "the rollback flag") != row.isRollback || strings.Contains(log, "token-") {
			t.Errorf("%+v: %q", row, log)
		}
	}
}

func TestALogArrivesAtANewStreamThroughThrottling(t *testing.T) {
	const missing, throttled = "ResourceNotFoundException", "ThrottlingException"
	for _, row := range []struct {
		name     string
		isFirst  bool
		refusals []string
		want     string
	}{
		{"a stream that exists", false, nil, "PutLogEvents"},
		{"a new stream", false, []string{missing}, "PutLogEvents CreateLogStream PutLogEvents"},
		{"a new group", false, []string{missing, missing}, "PutLogEvents CreateLogStream CreateLogGroup CreateLogStream PutLogEvents"},
		{"a resource's first call", true, nil, "CreateLogStream PutLogEvents"},
		{"that of a replacement", true, []string{"ResourceAlreadyExistsException"}, "CreateLogStream PutLogEvents"},
		{"throttling", false, []string{missing, throttled, "", throttled}, "PutLogEvents CreateLogStream CreateLogStream PutLogEvents PutLogEvents"},
	} {
		var calls []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
			if calls = append(calls, action); len(calls) <= len(row.refusals) && row.refusals[len(calls)-1] != "" {
				http.Error(w, `{"__type": "`+row.refusals[len(calls)-1]+`"}`, http.StatusBadRequest)
			}
		}))
		call := report{request: requestOf(Read, "{}"), isResourcesFirst: row.isFirst}
		call.journal.add("a line")
		network := telemetryNetwork(t.Context(), transport.Options{Endpoint: server.URL}, Request{
			Region: "us-east-1", Data: RequestData{ProviderCredentials: &Credentials{AccessKeyID: "key", SecretAccessKey: "s"}},
		})
		err := call.putLog(t.Context(), network.AWS)
		server.Close()
		if got := strings.Join(calls, " "); err != nil || got != row.want {
			t.Errorf("%s: got %v after %s", row.name, err, got)
		}
	}
}

func TestALogGetsTheTimeThatItsCallHasLeft(t *testing.T) {
	for _, row := range []struct {
		action     Action
		took, want time.Duration
	}{{Create, time.Second, 8 * time.Second}, {Create, 54 * time.Second, 5 * time.Second}, {Read, 27 * time.Second, 2 * time.Second}} {
		if got := (report{request: Request{Action: row.action}, took: row.took}).timeToDeliver(); got != row.want {
			t.Errorf("%+v: got %s", row, got)
		}
	}
}
