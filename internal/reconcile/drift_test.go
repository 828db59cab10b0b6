package reconcile

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

func TestChangeOf(t *testing.T) {
	declared := fields.Set{"f:spec": {"f:size": {}}}
	widget := func(version, spec, sizeHeldBy string) *kube.Object {
		object := parse(t, "apiVersion: example.test/"+version+"\nkind: Widget\nmetadata: {name: w}\nspec: "+spec)
		object.SetManagedFields([]metav1.ManagedFieldsEntry{declared.AppliedBy(sizeHeldBy, object.GetAPIVersion())})
		return object
	}
	applied := fields.Take(widget("v1", "{size: small}", "us").Object, nil, declared)
	for _, row := range []struct {
		name    string
		live    *kube.Object
		started string
		want    string
	}{
		{name: "nothing has changed", live: widget("v1", "{size: small}", "us")},
		{name: "a field that we did not declare is not drift", live: widget("v1", "{size: small, colour: red}", "us")},
		{name: "nor is our value in another's hands", live: widget("v1", "{size: small}", "kubectl")},
		{name: "a changed field is named, but not its value", live: widget("v1", "{size: hunter2}", "kubectl"), want: "has changed in spec.size"},
		{name: "a rollback could not restore our field", live: widget("v1", "{size: large}", "us"), want: "has changed"},
		{name: "the object is gone", want: "is missing"},
		{name: "a Job that has run may delete itself", started: "digest"},
		{name: "the old API is no longer served", live: widget("v2", "{size: small}", "us"), want: "was applied as example.test/v1, which is no longer served"},
	} {
		t.Run(row.name, func(t *testing.T) {
			if got := changeOf(&inventory.Entry{Applied: applied, Started: row.started}, row.live, "us"); got != row.want {
				t.Errorf("got %q, want %q", got, row.want)
			}
		})
	}
}
