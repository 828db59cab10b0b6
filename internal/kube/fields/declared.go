package fields

import (
	"maps"
	"slices"
)

// The API server tracks no manager for these members of metadata.
var untracked = []string{"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields"}

// Declared returns the fields that an apply of the object would hold, but for its status.
// The shape is that of the live object, and stands in for the schema.
func Declared(object map[string]any, shape Set) Set {
	set := declared(object, partsOf(shape))
	delete(set, "f:apiVersion")
	delete(set, "f:kind")
	delete(set, "f:status")
	for _, name := range untracked {
		delete(set["f:metadata"], "f:"+name)
	}
	maps.DeleteFunc(set, func(element string, below Set) bool { return element == "f:metadata" && len(below) == 0 })
	return set
}

func declared(node any, shape Set) Set {
	set := Set{}
	switch node := node.(type) {
	case map[string]any:
		if isOneValue(shape) {
			return set
		}
		for name, value := range node {
			set["f:"+name] = declared(value, shape["f:"+name])
		}
	case []any:
		keys, isKeyed := keysOf(shape)
		if !isKeyed {
			return set
		}
		for element, items := range group(node, keys.elements(node, slices.Collect(maps.Values(keys.spelt)))) {
			// Items that share a key are one value between them.
			if set[element] = (Set{}); len(items) == 1 && element[0] == 'k' {
				set[element] = declared(items[0], partsOf(shape[element]))
			}
		}
	}
	return set
}

// isOneValue reports whether a map is held as a whole, as a selector is.
func isOneValue(held Set) bool { return held != nil && !held.hasParts() }

// partsOf is for what is never one value, whatever is held of it: an object, or an item of a keyed list.
func partsOf(held Set) Set {
	if !held.hasParts() {
		return nil
	}
	return held
}

// GuessShape is for an object that no API server has seen. It takes a list whose items all have names for one keyed by name.
func GuessShape(node any) Set {
	shape := Set{}
	switch node := node.(type) {
	case map[string]any:
		for name, value := range node {
			shape["f:"+name] = GuessShape(value)
		}
	case []any:
		for _, item := range node {
			members, _ := item.(map[string]any)
			if members["name"] == nil {
				return Set{}
			}
			shape[listKeys{members: []string{"name"}}.of(item)] = GuessShape(item)
		}
	}
	return shape
}

// IsEmpty reports whether a value is null, or a map or list with nothing in it.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}
