package kube

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ConditionState is one entry of status.conditions.
type ConditionState struct {
	Status, Reason string
	// Message is a controller's own text, and must be redacted before it is shown.
	Message string
	// Stale is set if the condition describes an earlier generation of the object.
	Stale bool
}

// Condition finds a condition by its type, in any letter case. It is empty if there is none.
func Condition(live *Object, name string) ConditionState {
	status, _ := live.Object["status"].(map[string]any)
	for _, fields := range readConditions(status["conditions"]) {
		condition := &Object{Object: fields}
		if !strings.EqualFold(text(condition, "type"), name) {
			continue
		}
		observed, found := readGeneration(fields, live)
		if !found {
			observed, found = readGeneration(status, live)
		}
		return ConditionState{
			Status:  text(condition, "status"),
			Reason:  text(condition, "reason"),
			Message: text(condition, "message"),
			Stale:   found && observed < live.GetGeneration(),
		}
	}
	return ConditionState{}
}

// withUsualStatus returns a shallow copy whose status has the shape that Kubernetes's conventions ask for.
// A custom resource may give it any other. What cannot be read is left out.
func withUsualStatus(live *Object) *Object {
	given, _ := live.Object["status"].(map[string]any)
	status := map[string]any{}
	maps.Copy(status, given)

	delete(status, "observedGeneration")
	if observed, found := readGeneration(given, live); found {
		status["observedGeneration"] = observed
	}
	delete(status, "conditions")
	var conditions []any
	for _, condition := range readConditions(given["conditions"]) {
		conditions = append(conditions, condition)
	}
	if conditions != nil {
		status["conditions"] = conditions
	}

	usual := &Object{Object: maps.Clone(live.Object)}
	delete(usual.Object, "status")
	if len(status) > 0 {
		usual.Object["status"] = status
	}
	return usual
}

// readGeneration reads the observedGeneration of a status or a condition, be it a number or text.
func readGeneration(fields map[string]any, live *Object) (generation int64, found bool) {
	generation, err := strconv.ParseInt(strings.TrimSpace(scalarText(fields["observedGeneration"])), 10, 64)
	// A generation that the object has not reached is something else, such as a hash that is all digits.
	return generation, err == nil && generation <= live.GetGeneration()
}

// readConditions takes a list of conditions, a single one, or a map from type to condition or to status.
func readConditions(given any) []map[string]any {
	var conditions []map[string]any
	switch given := given.(type) {
	case []any:
		for _, item := range given {
			if fields, ok := item.(map[string]any); ok {
				conditions = append(conditions, readCondition(fields, ""))
			}
		}
	case map[string]any:
		if _, isSingle := given["type"].(string); isSingle {
			return readConditions([]any{given})
		}
		for _, name := range slices.Sorted(maps.Keys(given)) {
			fields, ok := given[name].(map[string]any)
			if !ok {
				fields = map[string]any{"status": given[name]}
			}
			conditions = append(conditions, readCondition(fields, name))
		}
	}
	return conditions
}

// readCondition returns a copy whose four usual members are text. The name is its type if it gives none.
func readCondition(fields map[string]any, name string) map[string]any {
	condition := map[string]any{"type": name}
	maps.Copy(condition, fields)
	for _, member := range []string{"type", "status", "reason", "message"} {
		if value, present := condition[member]; present {
			condition[member] = scalarText(value)
		}
	}
	for _, usual := range []string{"True", "False", "Unknown"} {
		if strings.EqualFold(scalarText(fields["status"]), usual) {
			condition["status"] = usual
		}
	}
	return condition
}

// scalarText is empty for a map, a list or null.
func scalarText(value any) string {
	switch value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value)
	default:
		return ""
	}
}
