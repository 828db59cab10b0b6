package reconcile

import (
	"context"
	"fmt"
	"strings"

	"cfnkube/internal/identity"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

// PatchManager is the field manager of this resource's patches.
func (s *Session) PatchManager() string { return inventory.PatchManagerPrefix + s.ID.Owner }

// PatchesOn returns the patches on a live object. It makes no request for an object that shows none.
func (s *Session) PatchesOn(ctx context.Context, live *kube.Object) (*inventory.PatchRecord, error) {
	if len(inventory.PatchManagers(live)) == 0 {
		return &inventory.PatchRecord{}, nil
	}
	return s.LoadPatches(ctx, live, nil)
}

// LoadPatches returns the patches on a live object, with those that only a record of format 1 knows of.
// own is this resource's entry, if it is one of the patching resources.
func (s *Session) LoadPatches(ctx context.Context, live *kube.Object, own *inventory.Entry) (*inventory.PatchRecord, error) {
	patches, err := inventory.LoadPatches(ctx, s.Client, live)
	if err != nil {
		return nil, err
	}
	older := map[string]*inventory.Entry{}
	if own != nil && own.Saved != nil && !patches.HasLayer(s.PatchManager()) {
		older[s.PatchManager()] = own
	}
	for _, manager := range inventory.PatchManagers(live) {
		if patches.HasLayer(manager) || manager == s.PatchManager() {
			continue
		}
		// The manager's name and the object's namespace are all that it takes to find a record.
		id := identity.ID{Namespace: live.GetNamespace(), Owner: strings.TrimPrefix(manager, inventory.PatchManagerPrefix)}
		record, err := inventory.FindRecord(ctx, s.Client, inventory.Manifest, id)
		if err != nil {
			return nil, err
		}
		if record == nil {
			continue
		}
		if entry := record.Entries()[kube.RefOf(live)]; entry != nil && entry.Saved != nil {
			older[manager] = entry
		}
	}
	return patches, patches.Import(older, live)
}

// noteLostPatches is for an object that has been made anew.
func (s *Session) noteLostPatches(entry *inventory.Entry) {
	if entry.HadPatches {
		s.Notes.Add(fmt.Sprintf("Made %s anew, without the patches that were on it. To apply them again, change the UpdateToken of their resources.", entry.Ref))
	}
	entry.HadPatches = false
}

// leavePatchedFields gives the desired object the live value of each field that a patch holds, and returns those fields.
// What the owner wants there is saved, for when the last patch goes.
func leavePatchedFields(ctx context.Context, t *task, live, desired *kube.Object) (fields.Set, error) {
	if len(t.patches.Layers) == 0 {
		return nil, nil
	}
	if err := kube.FoldStringData(desired); err != nil {
		return nil, err
	}
	held := t.patches.Held(live)
	// A count of replicas that leaves the object keeps its value, under a patch too.
	if err := t.patches.Rebase(desired, t.entry.Declared().Without(fields.SetOf(kube.ReplicasPath))); err != nil {
		return nil, err
	}
	for _, path := range held.Paths() {
		if path.IsIn(live.Object) {
			path.Copy(live.Object, desired.Object)
		} else {
			path.Remove(desired.Object)
		}
	}
	return held, t.patches.Save(ctx)
}
