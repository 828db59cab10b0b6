package kube

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/transport"
)

// The causes that callers tell apart, with errors.Is.
var (
	// ErrImmutable means that the object would have to be made anew.
	ErrImmutable = errors.New("an immutable field differs")
	// ErrConflict means that the object is not as the caller saw it.
	ErrConflict = errors.New("the object has changed")
	// ErrAdmission means that a webhook, a policy or a quota stopped the write, so nothing was stored.
	ErrAdmission = errors.New("admission stopped the write")
)

var (
	rbacDenial     = regexp.MustCompile(`cannot (\w+) resource "([\w./-]+)"`)
	conversionDown = regexp.MustCompile(`(?s)conversion webhook for \S+ Kind=(\w+) (.*)`)
	// etcd refuses an object above 1.5 MiB, and the API server's own client of etcd one above 2 MiB. Both come back as 500.
	tooLarge = regexp.MustCompile(`request is too large|trying to send message larger than max`)
	// The API server answers 500 to these too, though they lie in the object, or in a patch that a webhook makes of it.
	lastingFault = regexp.MustCompile(`failed to convert (?:new|live|to unversioned|pruned|merged)|failed to (?:de|en)code managed fields|` +
		`resourceVersion should not be set|strconv\.ParseUint|operation does not apply|cannot unmarshal|` +
		`^failed to (?:merge config|compare objects)|request to convert CR (?:to|from) an invalid group/version`)
)

// Explain turns the failure of a request that sent no object into a step's answer.
func (c *Client) Explain(subject string, err error) error { return c.explain(subject, nil, err) }

func (c *Client) explainWrite(sent *Object, err error) error {
	return c.explain(RefOf(sent).String(), sent, err)
}

// explain composes its own message, because the API server's text echoes the object.
func (c *Client) explain(subject string, sent *Object, err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return transport.Unreachable(subject+": the cluster's API server", err)
	}
	status := refusal.Status()
	if fault := admissionFault(sent, status.Message); fault != nil {
		return step.Within(subject, fault)
	}
	if match := conversionDown.FindStringSubmatch(status.Message); match != nil {
		return step.Retry(step.Unavailable, step.Patiently, "%s: the conversion webhook of the kind %s fails; %s", subject, match[1], webhookAdvice(match[2]))
	}
	// A manifest that does not fit its schema comes back as a server error.
	if faults := shapeFaults(sent, status.Message); faults != "" {
		return step.Fail(step.Invalid, "%s: %s", subject, faults)
	}
	switch code := int(status.Code); {
	case code == http.StatusUnauthorized:
		return step.Retry(step.Denied, step.Briefly, "the cluster does not know the caller (401). %s", c.connection.HowToGrant())
	case code == http.StatusForbidden:
		return c.explainForbidden(subject, sent, status)
	case code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		return step.Retry(step.Invalid, step.Briefly, "%s: the namespace does not exist; create it first, and depend on it", subject)
	case code == http.StatusNotFound:
		c.Rediscover()
		return step.Retry(step.Failed, step.Briefly, "%s: it, or its kind, was not found", subject)
	case code == http.StatusConflict:
		return step.WithCause(step.Retry(step.Unavailable, step.Patiently, "%s: another client keeps changing it", subject), ErrConflict)
	case code == http.StatusTooManyRequests:
		return step.Retry(step.Throttled, step.Patiently, "%s: the API server is throttling requests", subject)
	case code == http.StatusUnprocessableEntity && status.Details != nil && len(status.Details.Causes) > 0:
		return step.Fail(step.Invalid, "%s: %s", subject, fieldFaults(sent, status.Details.Causes))
	case code == http.StatusRequestEntityTooLarge || tooLarge.MatchString(status.Message):
		return step.Fail(step.Invalid, "%s: it is larger than the API server accepts", subject)
	case code >= http.StatusInternalServerError && !lastingFault.MatchString(status.Message):
		return step.Retry(step.Unavailable, step.Patiently, "%s: the API server answered %d %s%s", subject, code, http.StatusText(code), outageReason(status.Message))
	default:
		return step.Fail(step.Invalid, "%s: the API server refused it: %s", subject, prose(sent, status.Message))
	}
}

func (c *Client) explainForbidden(subject string, sent *Object, status metav1.Status) error {
	if match := rbacDenial.FindStringSubmatch(status.Message); match != nil {
		return step.Retry(step.Denied, step.Briefly, "%s: the caller may not %s %s (403). %s", subject, match[1], match[2], c.connection.HowToGrant())
	}
	return forbidden("%s is forbidden: %s", subject, otherRefusal(sent, status.Message))
}

// outageReason names the outages that somebody may have to end.
func outageReason(message string) string {
	switch {
	case strings.Contains(message, "database space exceeded"):
		return ": the cluster's etcd database is full"
	case strings.Contains(message, "range is full"):
		return ": no Service address or node port is free"
	default:
		return ""
	}
}
