package manifest

import (
	"slices"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

// splitPatch returns what a patch sets, and the fields that its nulls remove from the live object. It changes nothing.
func splitPatch(patch, live *kube.Object) (setting *kube.Object, removed fields.Set, err error) {
	setting, removed = patch.DeepCopy(), fields.Set{}
	if kube.RefOf(patch).GroupKind() == kube.SecretKind {
		moveNullsToData(setting)
	}
	shape := fields.HoldersOf(live).Shape()
	for _, path := range fields.Declared(setting.Object, shape).Paths() {
		if value, found := path.Get(setting.Object); found && value == nil {
			removed.AddPath(path)
		}
	}
	for _, path := range removed.Paths() {
		if inventory.HoldsMark(path) {
			return nil, nil, step.Fail(step.Invalid, "%s: a null at %s would remove marks of ownership; write one for each annotation that is to go", kube.RefOf(patch), path)
		}
	}
	dropNulls(setting.Object)
	return setting, removed, nil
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
