package kube

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const mostCauses = 3

var (
	immutableRule = regexp.MustCompile(`immutable|updates to .* are forbidden|may not (?:be )?change|cannot change|cannot be changed`)
	choices       = regexp.MustCompile(`^(?:supported|valid) values: ((?:"[^"]*"(?:, )?)+)$`)
	wrongType     = regexp.MustCompile(`^\S+ in body (must be of type [\w,-]+)`)
	// Redaction would leave nothing of a rule's examples, nor of the characters that it allows.
	examples   = regexp.MustCompile(`(?s) \((?:e\.g\. |regex used for).*`)
	characters = strings.NewReplacer(`'-'`, "-", `'_'`, "_", `'.'`, ".")
)

// fieldFaults explains the causes of a failed validation.
func fieldFaults(sent *Object, causes []metav1.StatusCause) string {
	var faults []string
	for _, cause := range causes {
		// This one only says that the others stopped a custom resource's validation early.
		if len(causes) > 1 && strings.Contains(cause.Message, "some validation rules were not checked") {
			continue
		}
		if fault := fieldFault(sent, cause); !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
		if len(faults) == mostCauses {
			break
		}
	}
	return strings.Join(faults, "; ")
}

func fieldFault(sent *Object, cause metav1.StatusCause) string {
	field, rule := FieldName(sent, cause.Field), ruleOf(cause)
	if cause.Field == "" || cause.Field == "<nil>" {
		field = "it"
	}
	if isSecret(sent) && strings.HasPrefix(cause.Field, "data[") {
		return secretEntryFault(cause)
	}
	choice, mistyped := choices.FindStringSubmatch(rule), wrongType.FindStringSubmatch(rule)
	switch {
	case immutableRule.MatchString(rule):
		return field + " is immutable"
	case choice != nil && cause.Type != metav1.CauseTypeFieldValueInvalid:
		return field + " must be one of " + choice[1]
	case mistyped != nil:
		return field + " " + mistyped[1]
	case cause.Type == metav1.CauseTypeFieldValueRequired:
		return field + " is required"
	}
	rule = characters.Replace(examples.ReplaceAllString(rule, ""))
	// The API server's rules about a Secret as a whole, or about its metadata, do not quote its data.
	if isSecret(sent) && (cause.Type == metav1.CauseTypeTooLong || strings.HasPrefix(cause.Field, "metadata.")) {
		return field + " is invalid: " + knownOf(sent, rule).Text(rule)
	}
	return field + " is invalid: " + prose(sent, rule)
}

// secretEntryFault names only the keys that a Secret's type asks for.
func secretEntryFault(cause metav1.StatusCause) string {
	switch {
	case cause.Type == metav1.CauseTypeFieldValueRequired:
		return cause.Field + " is required"
	case cause.Field == "data[.dockerconfigjson]", cause.Field == "data[.dockercfg]":
		return cause.Field + " is invalid: it must be JSON"
	default:
		return "a key of its data is invalid: it may hold only letters, digits, -, _ and .; quote any value that holds a comma or a colon"
	}
}

// ruleOf is a cause's message without the value that it begins with.
func ruleOf(cause metav1.StatusCause) string {
	label, rest, _ := strings.Cut(cause.Message, ": ")
	if label == "Required value" {
		return rest
	}
	if label != "Invalid value" && label != "Unsupported value" {
		return cause.Message
	}
	decoder := json.NewDecoder(strings.NewReader(rest))
	if decoder.Decode(new(json.RawMessage)) == nil {
		if rule, found := strings.CutPrefix(rest[decoder.InputOffset():], ": "); found {
			return rule
		}
	}
	// Before 1.34 the value is in Go's syntax, and redaction has to find its end.
	if at := strings.LastIndex(rest, "supported values: "); at >= 0 && label == "Unsupported value" {
		return rest[at:]
	}
	return cause.Message
}

// touchesImmutable reports whether the API server refused a change to an immutable field.
func touchesImmutable(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.Status().Details == nil {
		return false
	}
	return slices.ContainsFunc(refusal.Status().Details.Causes, func(cause metav1.StatusCause) bool {
		return immutableRule.MatchString(ruleOf(cause))
	})
}
