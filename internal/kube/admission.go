package kube

import (
	"fmt"
	"regexp"
	"strings"

	"cfnkube/internal/cfn/step"
)

var (
	webhookDown    = regexp.MustCompile(`(?s)failed calling webhook "([\w.-]+)"(.*)`)
	policyDenial   = regexp.MustCompile(`(?s)(admission webhook|ValidatingAdmissionPolicy) ["']([\w.-]+)["'].*? denied (?:the )?request:? ?(.*)`)
	missingAccount = regexp.MustCompile(`is forbidden: error looking up service account [\w-]+/([\w.-]+):`)
	quotaExceeded  = regexp.MustCompile(`is forbidden: exceeded quota: ([\w.-]+), .* limited: ([\w./=,-]+)`)
	quotaUnmet     = regexp.MustCompile(`is forbidden: failed quota: ([\w.-]+): must specify (.*)`)
	quotaUncounted = regexp.MustCompile(`is forbidden: status unknown for quota: ([\w.-]+)`)
	podSecurity    = regexp.MustCompile(`(?s)is forbidden: violates PodSecurity "(\w+:[\w.]+)": (.*)`)
	// Pod security follows the name of each check with the values that fail it.
	checkDetails = regexp.MustCompile(`(?s) \(.*?(?:\)(, )|$)`)
	// What a controller puts before the API server's reason.
	refusalPreamble = regexp.MustCompile(`(?s)^.*?" is (?:forbidden|invalid): `)

	// Gatekeeper and Kyverno put their most useful words where redaction would take them for values.
	gatekeeperPolicy = regexp.MustCompile(`(?m)^\[([a-z0-9.-]+)\] `)
	gatekeeperKeys   = regexp.MustCompile(`\b(label|annotation)(?:s|\(s\)): \{((?:"[\w./-]+"(?:, )?)+)\}`)
	kyvernoPolicy    = regexp.MustCompile(`(?m)^([a-z0-9.-]+):\n  ([\w.-]+): `)
	kyvernoMessage   = regexp.MustCompile(`'(validation (?:error|failure): (?:[^']|'')*)'`)
)

// admissionFault explains the refusals that admission gives, to us or to a workload's controller.
// It is nil for any other message. The caller puts the subject in front.
func admissionFault(object *Object, message string) error {
	if match := webhookDown.FindStringSubmatch(message); match != nil {
		down := step.Retry(step.Unavailable, step.Patiently, "the webhook %s does not answer; %s", match[1], webhookAdvice(match[2]))
		return step.WithCause(down, ErrAdmission)
	}
	if match := policyDenial.FindStringSubmatch(message); match != nil {
		denied := step.Fail(step.Invalid, "the %s %s denied it: %s", match[1], match[2], prose(object, plainDenial(match[3])))
		return step.WithCause(denied, ErrAdmission)
	}
	if match := missingAccount.FindStringSubmatch(message); match != nil {
		return step.Retry(step.Invalid, step.Briefly, "the service account %s does not exist", match[1])
	}
	if match := quotaUncounted.FindStringSubmatch(message); match != nil {
		uncounted := step.Retry(step.Denied, step.Briefly, "Kubernetes has not yet counted what the quota %s limits", match[1])
		return step.WithCause(uncounted, ErrAdmission)
	}
	if match := quotaExceeded.FindStringSubmatch(message); match != nil {
		return forbidden("exceeded quota %s, which allows %s", match[1], match[2])
	}
	if match := quotaUnmet.FindStringSubmatch(message); match != nil {
		return forbidden("the quota %s needs each container to set %s", match[1], prose(object, match[2]))
	}
	if match := podSecurity.FindStringSubmatch(message); match != nil {
		return forbidden("the namespace's PodSecurity level %s forbids: %s", match[1], failedChecks(object, match[2]))
	}
	if strings.Contains(message, "because it is being terminated") {
		return step.WithCause(step.Fail(step.Failed, "its namespace is being deleted"), ErrAdmission)
	}
	return nil
}

func forbidden(format string, args ...any) error {
	return step.WithCause(step.Fail(step.Denied, format, args...), ErrAdmission)
}

// describeRefusal says why the API server refuses a workload's pod, from its controller's report.
func describeRefusal(workload *Object, report string) string {
	if fault := admissionFault(workload, report); fault != nil {
		return fault.Error()
	}
	return otherRefusal(workload, report)
}

// otherRefusal is the prose of a refusal that has no sentence of ours.
func otherRefusal(object *Object, message string) string {
	reason := refusalPreamble.ReplaceAllString(message, "")
	// Several reasons, such as those of a LimitRange, come in brackets, which would pass for a dump.
	if reason != message && strings.HasPrefix(reason, "[") && strings.HasSuffix(reason, "]") {
		reason = reason[1 : len(reason)-1]
	}
	return prose(object, reason)
}

// webhookAdvice goes by the reason without quoting it, since it holds the webhook's address and perhaps its answer.
func webhookAdvice(reason string) string {
	switch {
	case strings.Contains(reason, "x509:"):
		return "its certificate is not trusted, so check its caBundle"
	case strings.Contains(reason, `service "`) && strings.Contains(reason, `" not found`):
		return "its Service does not exist"
	case strings.Contains(reason, "deadline exceeded"), strings.Contains(reason, "imeout exceeded"):
		return "check its pods, and that the control plane may reach their port"
	default:
		return "check its pods"
	}
}

// plainDenial rewrites the two common policy engines' denials so that their names and prose survive redaction.
func plainDenial(reason string) string {
	reason = gatekeeperPolicy.ReplaceAllString(reason, `policy "$1": `)
	reason = gatekeeperKeys.ReplaceAllStringFunc(reason, func(keys string) string {
		match := gatekeeperKeys.FindStringSubmatch(keys)
		return fmt.Sprintf("%s %s", match[1], strings.ReplaceAll(match[2], ", ", ", "+match[1]+" "))
	})
	reason = kyvernoPolicy.ReplaceAllString(reason, `policy "$1", rule "$2": `)
	return kyvernoMessage.ReplaceAllStringFunc(reason, func(quotation string) string {
		return strings.ReplaceAll(quotation[1:len(quotation)-1], "''", "'")
	})
}

// failedChecks keeps the names of pod security's checks.
func failedChecks(object *Object, report string) string {
	checks := checkDetails.ReplaceAllString(report, "$1")
	return prose(object, strings.ReplaceAll(checks, "runAsUser=0", "runAsUser 0"))
}
