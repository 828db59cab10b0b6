package manifest

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

// splitPatch returns what a patch sets, and the fields that its nulls remove. It changes nothing.
// live is the object as it would be without this resource's patch.
func splitPatch(patch, live *kube.Object) (setting *kube.Object, removed fields.Set, err error) {
	setting, removed = patch.DeepCopy(), fields.Set{}
	if kube.RefOf(patch).GroupKind() == kube.SecretKind {
		moveNullsToData(setting)
	}
	shape := fields.HoldersOf(live).Shape()
	var wholeMaps []fields.Path
	for _, path := range fields.Declared(setting.Object, shape).Paths() {
		value, found := path.Get(setting.Object)
		if found && value == nil {
			removed.AddPath(path)
		}
		current, _ := path.Get(live.Object)
		if hasNullMember(value) && !fields.IsEmpty(current) {
			wholeMaps = append(wholeMaps, path)
		}
	}
	for _, path := range removed.Paths() {
		if inventory.HoldsMark(path) {
			return nil, nil, step.Fail(step.Invalid, "%s: a null at %s would remove marks of ownership; write one for each annotation that is to go", kube.RefOf(patch), path)
		}
	}
	dropNulls(setting.Object)
	// A map that is held as one value, as nodeSelector is, loses a key only by being set without it.
	for _, path := range wholeMaps {
		current, _ := path.Get(live.Object)
		changes, _ := path.Get(patch.Object)
		path.Put(setting.Object, runtime.DeepCopyJSONValue(withChanges(current, changes)))
	}
	return setting, removed, nil
}

func hasNullMember(node any) bool {
	members, _ := node.(map[string]any)
	for _, value := range members {
		if value == nil || hasNullMember(value) {
			return true
		}
	}
	return false
}

// withChanges merges maps, and takes a null for a key to leave out.
func withChanges(current, changes any) any {
	changed, isMap := changes.(map[string]any)
	if !isMap {
		return changes
	}
	members, _ := current.(map[string]any)
	merged := map[string]any{}
	maps.Copy(merged, members)
	for name, value := range changed {
		if merged[name] = withChanges(members[name], value); value == nil {
			delete(merged, name)
		}
	}
	return merged
}

// moveNullsToData is needed because a Secret stores nothing under stringData.
func moveNullsToData(secret *kube.Object) {
	plain, _ := secret.Object["stringData"].(map[string]any)
	for key, value := range plain {
		if value == nil {
			fields.Path{"f:data"}.Member(key).Put(secret.Object, nil)
			delete(plain, key)
		}
	}
	if len(plain) == 0 {
		delete(secret.Object, "stringData")
	}
}

// dropNulls also drops a map that had nothing else, and reports whether the node is such a map.
func dropNulls(node any) (isEmptied bool) {
	switch node := node.(type) {
	case map[string]any:
		hadMembers := len(node) > 0
		for name, value := range node {
			if value == nil || dropNulls(value) {
				delete(node, name)
			}
		}
		return hadMembers && len(node) == 0
	case []any:
		for _, item := range node {
			dropNulls(item)
		}
	}
	return false
}

// fieldsSetBy returns the fields that a dry run's apply has set. A map that it declared empty sets nothing that is in it.
func fieldsSetBy(result *kube.Object, manager string) fields.Set {
	shape, set := fields.HoldersOf(result).Shape(), fields.Set{}
	for _, path := range slices.DeleteFunc(fields.Applied(result, manager).Paths(), shape.HasBelow) {
		set.AddPath(path)
	}
	return set
}
