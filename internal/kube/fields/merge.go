package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Merge works out in memory what a manager's server-side apply makes of a live object.
// Unlike the API server it needs no schema, and takes repeated keys and unknown fields.
func Merge(live, desired map[string]any, holders Holders, manager string) map[string]any {
	ours := holders.Union(func(holder *Holder) bool { return holder.IsApplyOf(manager) })
	theirs := holders.Union(func(holder *Holder) bool { return !holder.IsApplyOf(manager) })
	return runtime.DeepCopyJSON(mergeMaps(live, desired, ours, theirs))
}

func merge(live, desired any, ours, theirs Set) any {
	isHeldWhole := (ours != nil || theirs != nil) && !ours.hasParts() && !theirs.hasParts()
	switch desired := desired.(type) {
	case map[string]any:
		if live, isMap := live.(map[string]any); isMap && !isHeldWhole {
			return mergeMaps(live, desired, ours, theirs)
		}
	case []any:
		if keys, isKeyed := keysOf(ours, theirs); isKeyed {
			live, _ := live.([]any)
			return mergeLists(live, desired, keys, ours, theirs)
		}
	case nil:
		if theirs.hasParts() {
			return remainder(live, ours, theirs)
		}
	}
	return desired
}

func mergeMaps(live, desired map[string]any, ours, theirs Set) map[string]any {
	merged := map[string]any{}
	for name, value := range desired {
		merged[name] = merge(live[name], value, ours["f:"+name], theirs["f:"+name])
	}
	for name, value := range live {
		_, isDesired := desired[name]
		isOursAlone := ours["f:"+name] != nil && theirs["f:"+name] == nil
		if !isDesired && !isOursAlone {
			merged[name] = remainder(value, ours["f:"+name], theirs["f:"+name])
		}
	}
	return merged
}

// remainder returns what stays of a value that we no longer declare.
func remainder(live any, ours, theirs Set) any {
	if ours == nil || !theirs.hasParts() {
		return live
	}
	if _, isList := live.([]any); isList {
		return merge(live, []any{}, ours, theirs)
	}
	return merge(live, map[string]any{}, ours, theirs)
}

func mergeLists(live, desired []any, keys listKeys, ours, theirs Set) []any {
	isTheirs := func(element string) bool { return isOneValue(theirs[element]) || theirs[element][itself] != nil }
	liveElements := keys.elements(live, nil)
	notOthers := slices.DeleteFunc(slices.Clone(liveElements), func(element string) bool { return ours[element] == nil && isTheirs(element) })
	desiredElements := keys.elements(desired, notOthers)
	liveItems, desiredItems := group(live, liveElements), group(desired, desiredElements)

	merged := []any{}
	for i, item := range desired {
		element := desiredElements[i]
		// Of items that share a key, nothing says which was which.
		if len(liveItems[element]) == 1 && len(desiredItems[element]) == 1 {
			item = merge(liveItems[element][0], item, partsOf(ours[element]), partsOf(theirs[element]))
		}
		merged = append(merged, item)
	}
	// Another's item stays behind the one that it followed: order decides what $(NAME) means, and a change of it restarts pods.
	next := 0
	for i, element := range liveElements {
		if position := slices.Index(desiredElements, element); position >= 0 {
			next = max(next, position+1)
		} else if ours[element] == nil || isTheirs(element) {
			merged, desiredElements = slices.Insert(merged, next, live[i]), slices.Insert(desiredElements, next, "")
			next++
		}
	}
	return merged
}
