// Package fields reads and changes an object by the paths that the API server lists in managedFields.
package fields

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// Path leads to one field. Each element is spelt as in managedFields: f:<name> for a member,
// k:<keys> for an item of a keyed list, and v:<value> for an item of a set.
type Path []string

// String spells the path for people. It shows list keys, but not the items of a set, which are values.
func (p Path) String() string {
	var spelt strings.Builder
	for _, element := range p {
		switch element[0] {
		case 'f':
			spelt.WriteString("." + element[2:])
		case 'k':
			keys, _ := decode(element).(map[string]any)
			var pairs []string
			for _, name := range slices.Sorted(maps.Keys(keys)) {
				pairs = append(pairs, fmt.Sprintf("%s=%v", name, keys[name]))
			}
			spelt.WriteString("[" + strings.Join(pairs, ",") + "]")
		}
	}
	return strings.TrimPrefix(spelt.String(), ".")
}

// IsItem reports whether the path ends at an item of a list.
func (p Path) IsItem() bool { return p[len(p)-1][0] != 'f' }

func decode(element string) any {
	var value any
	_ = json.Unmarshal([]byte(element[2:]), &value)
	return value
}

// Get returns the value at the path.
func (p Path) Get(node any) (any, bool) {
	for _, element := range p {
		found := false
		if members, ok := node.(map[string]any); ok && element[0] == 'f' {
			node, found = members[element[2:]]
		} else if items, ok := node.([]any); ok {
			if i := indexOf(items, element); i >= 0 {
				node, found = items[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return node, true
}

// IsIn reports whether the object has the field.
func (p Path) IsIn(object map[string]any) bool {
	_, found := p.Get(object)
	return found
}

// Differs reports whether two objects have different values at the path.
func (p Path) Differs(one, other map[string]any) bool {
	first, _ := p.Get(one)
	second, _ := p.Get(other)
	return !equality.Semantic.DeepEqual(first, second)
}

// Member returns the path of a member of the map at this one.
func (p Path) Member(name string) Path { return slices.Concat(p, Path{"f:" + name}) }

// FirstMissing returns the shortest start of the path that the object lacks, or nil if it has the field.
func (p Path) FirstMissing(object map[string]any) Path {
	var node any = object
	for i := range p {
		var found bool
		if node, found = p[i : i+1].Get(node); !found {
			return p[:i+1]
		}
	}
	return nil
}

// FirstItem cuts the path after the first list item that is at least the given number of elements in, if there is one.
func (p Path) FirstItem(length int) Path {
	for length < len(p) && !p[:length].IsItem() {
		length++
	}
	return p[:length]
}

// IsBelow reports whether the path begins with the given members, whichever list items lie between them.
func (p Path) IsBelow(names []string) bool {
	var members []string
	for _, element := range p {
		if element[0] == 'f' {
			members = append(members, element[2:])
		}
	}
	return len(members) >= len(names) && slices.Equal(members[:len(names)], names)
}

// items returns every item of a list that has the key at which the path ends.
func (p Path) items(object map[string]any) []any {
	if !p.IsItem() {
		return nil
	}
	list, _ := p[:len(p)-1].Get(object)
	items, _ := list.([]any)
	hasKey := keyTest(p[len(p)-1])
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool { return !hasKey(item) })
}

func indexOf(items []any, element string) int { return slices.IndexFunc(items, keyTest(element)) }

func keyTest(element string) func(item any) bool {
	wanted := decode(element)
	keys, keyed := wanted.(map[string]any)
	return func(item any) bool {
		if element[0] != 'k' || !keyed {
			return equality.Semantic.DeepEqual(item, wanted)
		}
		members, _ := item.(map[string]any)
		for name, key := range keys {
			if !equality.Semantic.DeepEqual(keyMember(members, name), key) {
				return false
			}
		}
		return true
	}
}

// Set replaces the value of a member whose parent exists.
func (p Path) Set(object map[string]any, value any) {
	parent, _ := p[:len(p)-1].Get(object)
	if members, ok := parent.(map[string]any); ok && !p.IsItem() {
		members[p[len(p)-1][2:]] = value
	}
}

// Put sets the value at the path, and makes the maps, lists and list items that lead there.
func (p Path) Put(object map[string]any, value any) { p.put(object, value) }

// put returns the node with the value in it, which is a new one if the node was missing or is a list that grew.
func (p Path) put(node, value any) any {
	if len(p) == 0 {
		return value
	}
	element, rest := p[0], p[1:]
	if element[0] == 'f' {
		members, _ := node.(map[string]any)
		if members == nil {
			members = map[string]any{}
		}
		members[element[2:]] = rest.put(members[element[2:]], value)
		return members
	}
	items, _ := node.([]any)
	i := indexOf(items, element)
	if i < 0 {
		// A new item begins as its keys.
		i, items = len(items), append(items, decode(element))
	}
	items[i] = rest.put(items[i], value)
	return items
}

// Copy puts one object's value at the path into another, if there is such a value.
func (p Path) Copy(from, to map[string]any) {
	if value, found := p.Get(from); found {
		p.Put(to, runtime.DeepCopyJSONValue(value))
	}
}

// Remove takes away the member or item at the path.
func (p Path) Remove(object map[string]any) {
	parentPath, last := p[:len(p)-1], p[len(p)-1]
	switch parent, _ := parentPath.Get(object); parent := parent.(type) {
	case map[string]any:
		delete(parent, last[2:])
	case []any:
		if i := indexOf(parent, last); i >= 0 {
			parentPath.Set(object, slices.Delete(parent, i, i+1))
		}
	}
}
