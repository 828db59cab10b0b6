package reconcile

import (
	"context"
	"encoding/json"

	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

var markPath = fields.Path{"f:metadata", "f:annotations", "f:" + inventory.OwnerAnnotation}

// InheritedRecord returns the start of a record for what another tool made.
// As far as anything can tell, the previous model has been applied.
func (s *Session) InheritedRecord(namespace string) *inventory.Record {
	record := s.NewRecord(namespace)
	record.Attempt.Done = true
	// A Create has no model yet, and must not pass for one that has finished.
	if !s.IsCreating() {
		record.Model = json.RawMessage("{}")
		record.LastApplied.Input = s.PreviousInput
	}
	return record
}

// RebuiltRecord returns the start of a record to replace one that was deleted. The next update applies everything again.
func (s *Session) RebuiltRecord(namespace string) *inventory.Record {
	record := s.InheritedRecord(namespace)
	record.OutOfSync = true
	if s.Updating || s.deleting {
		s.Notes.Add("The resource's record was no longer in the cluster, and was rebuilt from the marks.")
	}
	return record
}

// MarkedEntries searches the resource's namespace, or the whole cluster, for objects that have our annotation.
func (s *Session) MarkedEntries(ctx context.Context) ([]*inventory.Entry, error) {
	found, err := s.Client.Search(ctx, kube.Search{Namespace: s.ID.Namespace, Match: func(object kube.Found) (bool, error) {
		return provesOwnership(object, s.Owner()), nil
	}})
	var entries []*inventory.Entry
	for _, object := range found {
		mark := inventory.ReadMark(&object)
		entries = append(entries, &inventory.Entry{Ref: object.Ref, UID: object.UID, Adopted: !mark.Created, Dropped: mark.Kept != ""})
	}
	return entries, err
}

// provesOwnership tells our mark from a copy of it, such as a Deployment's ReplicaSet has: we hold the field.
func provesOwnership(object kube.Found, owner inventory.Owner) bool {
	mark := inventory.ReadMark(&object)
	if mark.Owner != owner || mark.Kept == inventory.KeptForPolicy || mark.Kept == inventory.KeptForSafety {
		return false
	}
	return fields.Held(&object, kube.FieldManager).Has(markPath) || fields.Held(&object, kube.HelmManager).Has(markPath)
}
