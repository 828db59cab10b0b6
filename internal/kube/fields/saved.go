package fields

import (
	stdjson "encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
)

// Saved is a field as it was before a patch.
type Saved struct {
	Path Path `json:"path"`
	// Value is empty if the field did not exist.
	Value stdjson.RawMessage `json:"value,omitempty"`
	// Existed is how many elements at the start of the path did exist.
	Existed int `json:"existed"`
}

// Save adds the object's present values of the set's fields, except for fields that are saved already.
func Save(saved []Saved, object map[string]any, set Set) ([]Saved, error) {
	earlier := saved
	for _, path := range set.Paths() {
		if slices.ContainsFunc(earlier, func(s Saved) bool { return slices.Equal(s.Path, path) }) {
			continue
		}
		field := Saved{Path: path}
		for field.Existed < len(path) && existed(earlier, object, path[:field.Existed+1]) {
			field.Existed++
		}
		if value, _ := path.Get(object); field.Existed == len(path) {
			var err error
			if field.Value, err = json.Marshal(value); err != nil {
				return nil, err
			}
		}
		saved = append(saved, field)
	}
	return saved, nil
}

// existed reports whether the path exists, and not just because an earlier patch made it.
func existed(earlier []Saved, object map[string]any, path Path) bool {
	_, found := path.Get(object)
	return found && !slices.ContainsFunc(earlier, func(s Saved) bool {
		return s.Existed < len(s.Path) && slices.Equal(s.Path[:s.Existed+1], path)
	})
}

// Restore puts saved fields back. A list item that the patch added goes whole, unless staying still
// has a field of it. A map that the patch added goes once it is empty.
func Restore(object map[string]any, saved []Saved, staying Set) error {
	for _, field := range saved {
		if field.Value != nil {
			var value any
			if err := json.Unmarshal(field.Value, &value); err != nil {
				return err
			}
			field.Path.Put(object, value)
			continue
		}
		added := field.Path
		for length := field.Existed + 1; length < len(added); length++ {
			if prefix := added[:length]; prefix.IsItem() && !staying.Has(prefix) {
				added = prefix
			}
		}
		added.Remove(object)
		for parent := added[:len(added)-1]; len(parent) > field.Existed && parent.isEmptyIn(object); parent = parent[:len(parent)-1] {
			parent.Remove(object)
		}
	}
	return nil
}

func (p Path) isEmptyIn(object map[string]any) bool {
	value, found := p.Get(object)
	return found && IsEmpty(value)
}

// IsStillAbsent reports whether a field that was saved as absent is so still, in a map or item that has not gone since.
func (s Saved) IsStillAbsent(object map[string]any) bool {
	if s.Value != nil || s.Path.IsIn(object) {
		return false
	}
	parent := s.Path[:s.Existed]
	// These go with their last key, and nobody means anything by that.
	if last := len(parent) - 1; last >= 0 && slices.Contains([]string{"f:annotations", "f:labels", "f:data"}, parent[last]) {
		parent = parent[:last]
	}
	return parent.IsIn(object)
}
