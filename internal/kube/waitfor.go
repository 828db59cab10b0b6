package kube

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"cfnkube/internal/cfn/step"
)

// WaitFor is a test in one of `kubectl wait`'s forms, for one object or for all.
type WaitFor struct {
	// Subject is Kind/name or Kind/namespace/name, or empty for every object.
	Subject string
	Test    Test
}

var (
	waitForm      = regexp.MustCompile(`(?s)^\s*(?:([\w.]+/\S+)\s+)?(?:--for=)?(condition|jsonpath)=(.+?)\s*$`)
	conditionForm = regexp.MustCompile(`^([\w./-]+)(?:=(\w+))?$`)
	pathForm      = regexp.MustCompile(`(?s)^'?(\{.+?\}|[^{}=']+)'?(?:=(.+))?$`)
)

// ParseWaitFor reads `[Kind/name ]condition=Type[=Status]` or `[Kind/name ]jsonpath={path}[=value]`.
func ParseWaitFor(text string) (WaitFor, error) {
	parts := waitForm.FindStringSubmatch(text)
	if parts != nil && parts[2] == "condition" {
		if condition := conditionForm.FindStringSubmatch(parts[3]); condition != nil {
			return WaitFor{Subject: parts[1], Test: conditionTest(condition[1], condition[2])}, nil
		}
	} else if parts != nil {
		if path := pathForm.FindStringSubmatch(parts[3]); path != nil {
			test, err := pathTest(path[1], strings.Trim(path[2], `'"`))
			return WaitFor{Subject: parts[1], Test: test}, err
		}
	}
	return WaitFor{}, step.Fail(step.Invalid, "it must be condition=Type[=Status] or jsonpath={path}[=value], optionally after Kind/name and a space")
}

// Covers reports whether the test is meant for the object.
func (w WaitFor) Covers(ref Ref) bool {
	return w.Subject == "" || strings.EqualFold(w.Subject, ref.String()) || strings.EqualFold(w.Subject, ref.Kind+"/"+ref.Name)
}

func conditionTest(name, wanted string) Test {
	if wanted == "" {
		wanted = "True"
	}
	return func(live *Object) error {
		switch state := Condition(live, name); {
		case strings.EqualFold(state.Status, wanted) && !state.Stale:
			return nil
		case RefOf(live).GroupKind() == JobKind && !step.IsRetryable(Finished(live)) && Finished(live) != nil:
			return Finished(live)
		default:
			return step.NotYet("the condition %s is not %s", name, wanted)
		}
	}
}

// pathTest's messages never show a value, since the object may be a Secret.
func pathTest(path, wanted string) (Test, error) {
	if !strings.HasPrefix(path, "{") {
		path = "{." + strings.TrimPrefix(path, ".") + "}"
	}
	if jsonpath.New("").Parse(path) != nil {
		return nil, step.Fail(step.Invalid, "%s is not valid JSONPath", path)
	}
	return func(live *Object) error {
		err := checkPath(live, path, wanted)
		// A filter on conditions fails as a whole if they are a map, or if one of them is odd.
		if step.IsRetryable(err) && checkPath(withUsualStatus(live), path, wanted) == nil {
			return nil
		}
		return err
	}, nil
}

func checkPath(live *Object, path, wanted string) error {
	// A parsed path keeps state, and objects are tested concurrently.
	parsed := jsonpath.New("").AllowMissingKeys(true)
	_ = parsed.Parse(path)
	results, err := parsed.FindResults(live.Object)
	switch {
	case err != nil || len(results) == 0 || len(results[0]) == 0:
		return step.NotYet("%s finds nothing", path)
	case wanted == "":
		return nil
	case len(results) > 1 || len(results[0]) > 1:
		return step.Fail(step.Invalid, "%s finds more than one value", path)
	}
	value := results[0][0].Interface()
	if kind := reflect.ValueOf(value).Kind(); kind == reflect.Map || kind == reflect.Slice {
		return step.Fail(step.Invalid, "%s finds a map or a list, which cannot be compared", path)
	}
	if strings.TrimSpace(fmt.Sprint(value)) != wanted {
		return step.NotYet("%s does not have the awaited value", path)
	}
	return nil
}
