package inventory

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

// These tests are all about the field data.x of one ConfigMap. "" stands for its absence.
var fieldX = fields.Set{"f:data": {"f:x": {}}}

func withX(value string) *kube.Object {
	object := configMap()
	if value != "" {
		fieldX.Paths()[0].Put(object.Object, value)
	}
	return object
}

// writtenBy is the ConfigMap after the manager has applied the value.
func writtenBy(manager, value string) *kube.Object {
	object := withX(value)
	object.SetManagedFields([]metav1.ManagedFieldsEntry{fieldX.AppliedBy(manager, "v1")})
	return object
}

func xOf(object *kube.Object) string {
	value, _, _ := unstructured.NestedString(object.Object, "data", "x")
	return value
}

type patchedObject struct {
	Patches
	live *kube.Object
}

// event is something that happens to the object, and the value that x must then have.
type event struct {
	happen func(*patchedObject) error
	want   string
}

func patch(manager, value string) event {
	return event{want: value, happen: func(o *patchedObject) error {
		before := o.live
		o.live = writtenBy(manager, value)
		return o.Push(manager, Attempt{ID: manager + value}, before, o.live, fieldX)
	}}
}

func withdraw(manager, want string) event {
	return event{want: want, happen: func(o *patchedObject) error {
		_, err := o.Withdraw(manager, o.live, nil)
		return err
	}}
}

func ownerDeclares(value string, declaredBefore fields.Set, want string) event {
	return event{want: want, happen: func(o *patchedObject) error { return o.Rebase(withX(value), declaredBefore) }}
}

func editByHand(value string) event {
	return event{want: value, happen: func(o *patchedObject) error {
		o.live = writtenBy("kubectl", value)
		return nil
	}}
}

func (o *patchedObject) play(t *testing.T, events []event) {
	t.Helper()
	for i, next := range events {
		if err := next.happen(o); err != nil || xOf(o.live) != next.want {
			t.Fatalf("after event %d: got %q, %v; want %q", i+1, xOf(o.live), err, next.want)
		}
	}
	if len(o.Base) > 0 || len(o.Layers) > 0 {
		t.Errorf("left over: %+v", o.Patches)
	}
}

func TestPatchesOfOneField(t *testing.T) {
	for _, row := range []struct {
		name, first string
		events      []event
	}{
		{"the later patch goes first", "base", []event{patch("a", "A"), patch("b", "B"), withdraw("b", "A"), withdraw("a", "base")}},
		{"the earlier patch goes first", "base", []event{patch("a", "A"), patch("b", "B"), withdraw("a", "B"), withdraw("b", "base")}},
		{"a patch gets a new logical ID", "base", []event{patch("old", "P"), patch("new", "P"), withdraw("old", "P"), withdraw("new", "base")}},
		{"an updated patch becomes the latest", "base", []event{patch("a", "A"), patch("b", "B"), patch("a", "A2"), withdraw("a", "B"), withdraw("b", "base")}},
		{"a field that two patches added goes with the last", "", []event{patch("a", "A"), patch("b", "B"), withdraw("a", "B"), withdraw("b", "")}},
		{"a withdrawal is repeated", "base", []event{patch("a", "A"), patch("b", "B"), withdraw("b", "A"), withdraw("b", "A"), withdraw("a", "base")}},
		{"somebody has changed the field since", "base", []event{patch("a", "A"), editByHand("theirs"), withdraw("a", "theirs")}},
		{"the owner's update replaces the saved value", "base", []event{patch("a", "A"), ownerDeclares("new", fieldX, "A"), withdraw("a", "new")}},
		{"the owner drops the field", "base", []event{patch("a", "A"), ownerDeclares("", fieldX, "A"), withdraw("a", "")}},
		{"the owner never declared the field", "base", []event{patch("a", "A"), ownerDeclares("", nil, "A"), withdraw("a", "base")}},
	} {
		t.Run(row.name, func(t *testing.T) { (&patchedObject{live: withX(row.first)}).play(t, row.events) })
	}
}

func TestUnpatchedIsWhatTheOwnerJudgesDriftOn(t *testing.T) {
	for _, row := range []struct {
		name   string
		events []event
		want   string
	}{
		{"no patch", nil, "base"},
		{"patches are not drift", []event{patch("a", "A"), patch("b", "B")}, "base"},
		{"an edit over a patch is", []event{patch("a", "A"), editByHand("theirs")}, "theirs"},
	} {
		t.Run(row.name, func(t *testing.T) {
			o := &patchedObject{live: withX("base")}
			for _, next := range row.events {
				if err := next.happen(o); err != nil {
					t.Fatal(err)
				}
			}
			before := xOf(o.live)
			if got, err := o.Unpatched(o.live); err != nil || xOf(got) != row.want || xOf(o.live) != before {
				t.Errorf("got %v, %v, and the live object has %q", got, err, xOf(o.live))
			}
		})
	}
}

func TestImportOfPatchesThatEachSavedWhatItReplaced(t *testing.T) {
	olderEntry := func(replaced, value string) *Entry {
		saved, err := fields.Save(nil, withX(replaced).Object, fieldX)
		if err != nil {
			t.Fatal(err)
		}
		return &Entry{Saved: saved, Applied: fields.Take(withX(value).Object, nil, fieldX)}
	}
	for name, events := range map[string][]event{
		"the later patch goes first":   {withdraw("b", "A"), withdraw("a", "base")},
		"the earlier patch goes first": {withdraw("a", "B"), withdraw("b", "base")},
	} {
		t.Run(name, func(t *testing.T) {
			o := &patchedObject{live: writtenBy("b", "B")}
			if err := o.Import(map[string]*Entry{"a": olderEntry("base", "A"), "b": olderEntry("A", "B")}, o.live); err != nil {
				t.Fatal(err)
			}
			o.play(t, events)
		})
	}
}
