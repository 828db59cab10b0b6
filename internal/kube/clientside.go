package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cfnkube/internal/kube/fields"
)

// The names under which kubectl's create and client-side apply have held fields over the years.
var clientSideManagers = []string{"kubectl", "kubectl-create", "kubectl-client-side-apply", "before-first-apply"}

// LastApplied returns what client-side kubectl last declared for an object, or nil.
func LastApplied(object metav1.Object) *Object {
	declared := &Object{}
	if declared.UnmarshalJSON([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) != nil {
		return nil
	}
	normalized, _ := Normalized(declared)
	return normalized
}

// InheritClientSide gives our manager the fields that client-side kubectl declared, so that a manifest
// can remove them, and returns the result. The rest of what kubectl holds is left without an owner: it
// is defaults and the like, whose removal could restart pods.
func (c *Client) InheritClientSide(ctx context.Context, live *Object) (*Object, error) {
	declared := LastApplied(live)
	if declared == nil {
		return live, nil
	}
	ours, holders := fields.HoldersOf(live).WithApplyOf(FieldManager, live.GetAPIVersion())
	ours.Take(fields.Declared(declared.Object, holders.Shape()))
	holders = slices.DeleteFunc(holders, func(holder *fields.Holder) bool {
		isUpdate := holder.Operation == metav1.ManagedFieldsOperationUpdate && holder.Subresource == ""
		return isUpdate && slices.Contains(clientSideManagers, holder.Manager)
	})
	changed := live.DeepCopy()
	changed.SetManagedFields(holders.Entries())
	// The annotation would go stale, and a Secret's holds the old data in the clear.
	RemoveAnnotation(changed, corev1.LastAppliedConfigAnnotation)
	return c.Update(ctx, changed)
}

// SetManagedFields is the object's own method, but for an empty list, which the API server takes for "no change".
func SetManagedFields(object *Object, entries []metav1.ManagedFieldsEntry) {
	if len(entries) == 0 {
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	object.SetManagedFields(entries)
}
