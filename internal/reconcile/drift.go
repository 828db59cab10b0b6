package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

const (
	// InSync is the value of ExpectedState when nothing has drifted.
	InSync         = "InSync"
	mostDriftItems = 10
)

// Drift returns InSync, or a sentence that names the objects and fields that are not as they were applied.
// It shows no value. The changes are any that the caller knows of already.
func (s *Session) Drift(ctx context.Context, manager string, changes ...string) (string, error) {
	if s.Taken != nil {
		return fmt.Sprintf("Drifted: %s has been taken by %s", s.Owner(), s.Taken.Owner), nil
	}
	if s.Notes.IsIncomplete() || s.Record.OutOfSync {
		changes = append(changes, "the last rollback could not restore everything, as Notes says")
	}
	hasFingerprint := func(entry *inventory.Entry) bool { return entry.Applied != nil }
	if s.Predecessor != nil && len(s.Record.Inventory) > 0 && !slices.ContainsFunc(s.Record.Inventory, hasFingerprint) {
		return "Unknown: only " + s.Predecessor.Name + " has applied this resource; change UpdateToken, so that there is something to compare with", nil
	}
	var mutex sync.Mutex
	err := step.Each(s.Record.Inventory, func(entry *inventory.Entry) error {
		if entry.Dropped || entry.Applied == nil {
			return nil
		}
		change, err := s.driftOf(ctx, entry, manager)
		if change != "" {
			mutex.Lock()
			defer mutex.Unlock()
			changes = append(changes, entry.String()+" "+change)
		}
		return err
	})
	if len(changes) == 0 {
		return InSync, err
	}
	slices.Sort(changes)
	return "Drifted: " + strings.Join(atMost(changes, mostDriftItems), "; "), err
}

func (s *Session) driftOf(ctx context.Context, entry *inventory.Entry, manager string) (string, error) {
	live, err := s.LiveAsApplied(ctx, entry)
	switch {
	case err != nil:
		return "", err
	case live == nil || s.Record.Patching:
		return changeOf(entry, live, manager), nil
	case !s.Owns(live):
		return "is no longer this resource's", nil
	}
	// A field that a patch holds is not its owner's drift.
	patches, err := s.PatchesOn(ctx, live)
	if err == nil {
		live, err = patches.Unpatched(live)
	}
	if err != nil {
		return "", err
	}
	return changeOf(entry, live, manager), nil
}

func changeOf(entry *inventory.Entry, live *kube.Object, manager string) string {
	switch {
	case live == nil && entry.Started != "":
		// A Job that has run may delete itself.
		return ""
	case live == nil:
		return "is missing"
	case live.GetAPIVersion() != entry.Applied.APIVersion:
		return "was applied as " + entry.Applied.APIVersion + ", which is no longer served"
	}
	changed, paths := entry.Applied.Changed(live.Object, fields.Held(live, manager), fields.HoldersOf(live).Shape())
	if !changed {
		return ""
	}
	var names []string
	for _, path := range paths {
		if entry.GroupKind() == kube.SecretKind && path[0] == "f:data" {
			// A mistyped password can be a key.
			path = path[:1]
		}
		names = append(names, path.String())
	}
	if len(names) == 0 {
		return "has changed"
	}
	return "has changed in " + strings.Join(atMost(slices.Compact(names), mostDriftItems/2), ", ")
}

func atMost(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// LiveAsApplied gets an object in the version that its fingerprint's paths belong to, as long as that is served.
func (s *Session) LiveAsApplied(ctx context.Context, entry *inventory.Entry) (*kube.Object, error) {
	live, err := s.Client.Get(ctx, entry.Ref)
	if err != nil || live == nil || entry.Applied == nil || live.GetAPIVersion() == entry.Applied.APIVersion {
		return live, err
	}
	api, err := s.Client.API()
	if err != nil {
		return nil, err
	}
	older := live.DeepCopy()
	older.SetAPIVersion(entry.Applied.APIVersion)
	if _, served := api.Exact(older.GroupVersionKind()); !served {
		return live, nil
	}
	return s.Client.Live(ctx, older)
}
