package manifest

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
	"cfnkube/internal/reconcile"
)

func TestPlanPatch(t *testing.T) {
	const us = inventory.PatchManagerPrefix + "us"
	fieldX := fields.Set{"f:data": {"f:x": {}}}
	withX := func(value string) *kube.Object {
		object := &kube.Object{}
		object.SetAPIVersion("v1")
		object.SetKind("ConfigMap")
		fieldX.Paths()[0].Put(object.Object, value)
		return object
	}
	writtenBy := func(manager, value string) *kube.Object {
		object := withX(value)
		object.SetManagedFields([]metav1.ManagedFieldsEntry{fieldX.AppliedBy(manager, "v1")})
		return object
	}
	lastPatch := func(value string) inventory.Entry {
		return inventory.Entry{Applied: fields.Take(withX(value).Object, nil, fieldX), Digest: reconcile.DigestOf(withX(value), fieldX)}
	}
	for _, row := range []struct {
		name               string
		live               *kube.Object
		entry              inventory.Entry
		undoing, isRetried bool
		want               reconcile.Action
	}{
		{name: "a first patch", live: writtenBy("kubectl", "original"), want: reconcile.Update},
		{name: "a patch creates nothing, but its object may be about to arrive", want: reconcile.Refuse, isRetried: true},
		{name: "a rollback does not wait for an object that is gone", undoing: true, want: reconcile.Refuse},
		{name: "a rollback does not write what the update never changed", live: writtenBy(us, "wanted"), entry: lastPatch("wanted"), undoing: true, want: reconcile.Unchanged},
		{name: "a rollback undoes the update's value", live: writtenBy(us, "new"), entry: lastPatch("new"), undoing: true, want: reconcile.Update},
		{name: "a rollback undoes a write that was never recorded", live: writtenBy(us, "new"), entry: lastPatch("wanted"), undoing: true, want: reconcile.Update},
		{name: "a rollback patches again what the update withdrew from", live: writtenBy("kubectl", "wanted"), entry: lastPatch("wanted"), undoing: true, want: reconcile.Update},
		{name: "a rollback has no record of the patch", live: writtenBy("kubectl", "original"), undoing: true, want: reconcile.Update},
	} {
		t.Run(row.name, func(t *testing.T) {
			got := planPatch(withX("wanted"), row.live, &row.entry, us, row.undoing)
			if got.Action != row.want || (got.Err != nil) != (row.want == reconcile.Refuse) || step.IsRetryable(got.Err) != row.isRetried {
				t.Errorf("got %q, %#v; want %q", got.Action, got.Err, row.want)
			}
		})
	}
}
