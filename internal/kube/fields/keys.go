package fields

import (
	"encoding/json"
	"maps"
	"slices"
)

// listKeys names the items of one list as managedFields does.
type listKeys struct {
	// members are those that make up the key. There are none in a set, whose items are their own keys.
	members []string
	// spelt has the API server's spelling of each key that somebody holds, by our own spelling.
	spelt map[string]string
}

// keysOf learns a list's keys from what is held of it. A list without any is one value.
func keysOf(held ...Set) (keys listKeys, isKeyed bool) {
	keys.spelt = map[string]string{}
	for _, set := range held {
		for element := range set {
			if element[0] != 'k' && element[0] != 'v' {
				continue
			}
			key := decode(element)
			if members, isMap := key.(map[string]any); isMap && element[0] == 'k' {
				keys.members = slices.Collect(maps.Keys(members))
			}
			keys.spelt[spell(element[:2], key)] = element
		}
	}
	return keys, len(keys.spelt) > 0
}

func spell(prefix string, key any) string {
	encoded, _ := json.Marshal(key)
	return prefix + string(encoded)
}

// of returns the path element of an item.
func (k listKeys) of(item any) string {
	element := spell("v:", item)
	if k.members != nil {
		members, _ := item.(map[string]any)
		key := map[string]any{}
		for _, name := range k.members {
			key[name] = keyMember(members, name)
		}
		element = spell("k:", key)
	}
	if known, found := k.spelt[element]; found {
		return known
	}
	return element
}

// elements returns the path element of each item.
//
// An item may leave out a part of its key that has a default, which only the schema knows. It is then
// taken for the one among the known elements that agrees with the rest, if no other item has that.
func (k listKeys) elements(items []any, known []string) []string {
	elements := make([]string, len(items))
	for i, item := range items {
		elements[i] = k.of(item)
	}
	for i, item := range items {
		members, _ := item.(map[string]any)
		isLeftOut := func(name string) bool { return keyMember(members, name) == "" }
		given := slices.DeleteFunc(slices.Clone(k.members), isLeftOut)
		if len(given) == 0 || len(given) == len(k.members) || slices.Contains(known, elements[i]) {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(known), func(element string) bool {
			key, _ := decode(element).(map[string]any)
			differs := func(name string) bool { return spell("", key[name]) != spell("", keyMember(members, name)) }
			return slices.ContainsFunc(given, differs) || slices.Contains(elements, element)
		})
		if len(fitting) == 1 {
			elements[i] = fitting[0]
		}
	}
	return elements
}

// group returns the items by their elements. Kubernetes allows a repeated key in some lists.
func group(items []any, elements []string) map[string][]any {
	groups := map[string][]any{}
	for i, item := range items {
		groups[elements[i]] = append(groups[elements[i]], item)
	}
	return groups
}

// keyMember fills in the defaults of the keys that a manifest may leave out.
func keyMember(item map[string]any, name string) any {
	switch {
	case item[name] != nil:
		return item[name]
	case name == "protocol":
		return "TCP"
	default:
		return ""
	}
}
