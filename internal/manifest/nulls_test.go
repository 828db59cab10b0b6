package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

func TestSplitPatch(t *testing.T) {
	parse := func(text string) *kube.Object {
		object := &kube.Object{}
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		return object
	}
	live := parse("spec: {containers: [{name: main, image: a}], rules: [{verb: get}], selector: {a: x, b: x}}")
	held := fields.GuessShape(live.Object)
	held["f:spec"]["f:selector"] = fields.Set{}
	live.SetManagedFields([]metav1.ManagedFieldsEntry{held.AppliedBy("kubectl", "v1")})
	for _, row := range []struct{ name, patch, sets, removes, refusal string }{
		{name: "a member, and the maps that lead only to it", patch: "spec: {a: {b: null}, c: 1}", sets: `{"spec":{"c":1}}`, removes: "[spec.a.b]"},
		{name: "in a keyed list", patch: "spec: {containers: [{name: main, args: null}]}", sets: `{"spec":{"containers":[{"name":"main"}]}}`, removes: "[spec.containers[name=main].args]"},
		{name: "a list without keys is replaced", patch: "spec: {rules: [{verb: list, names: null}]}", sets: `{"spec":{"rules":[{"verb":"list"}]}}`, removes: "[]"},
		{name: "a map that is one value keeps its other keys", patch: "spec: {selector: {a: null, c: z}}", sets: `{"spec":{"selector":{"b":"x","c":"z"}}}`, removes: "[]"},
		{name: "a Secret's key", patch: "{apiVersion: v1, kind: Secret, stringData: {a: null}}", sets: `{"apiVersion":"v1","kind":"Secret"}`, removes: "[data.a]"},
		{name: "what kubectl prints", patch: "{metadata: {name: a, creationTimestamp: null}, status: null}", sets: `{"metadata":{"name":"a"}}`, removes: "[]"},
		{name: "all annotations", patch: "metadata: {annotations: null}", refusal: "marks of ownership"},
		{name: "a mark", patch: "metadata: {annotations: {cfnkube.io/owner: null}}", refusal: "marks of ownership"},
	} {
		t.Run(row.name, func(t *testing.T) {
			setting, removed, err := splitPatch(parse(row.patch), live)
			if err != nil || row.refusal != "" {
				if row.refusal == "" || !strings.Contains(fmt.Sprint(err), row.refusal) {
					t.Errorf("got %v", err)
				}
				return
			}
			if sets, _ := json.Marshal(setting.Object); string(sets) != row.sets || fmt.Sprint(removed.Paths()) != row.removes {
				t.Errorf("it sets %s and removes %v", sets, removed.Paths())
			}
		})
	}
}
