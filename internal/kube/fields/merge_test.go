package fields

import (
	"encoding/json"
	"testing"
)

func setFrom(t *testing.T, text string) (set Set) {
	t.Helper()
	encoded, _ := json.Marshal(objectFrom(t, text).Object)
	if err := json.Unmarshal(encoded, &set); err != nil {
		t.Fatal(err)
	}
	return set
}

func TestMerge(t *testing.T) {
	const (
		tcp    = `'k:{"port":53,"protocol":"TCP"}'`
		ourTCP = "f:ports: {" + tcp + ": {f:port: {}}}"
		zoneA  = `'k:{"name":"x","zone":"a"}'`
	)
	for _, row := range []struct{ name, live, ours, theirs, desired, want string }{
		{"ours goes, and theirs and nobody's stay", "m: {a: 1, b: 1, c: 1}", "f:m: {f:a: {}}", "f:m: {f:b: {}}", "{}", "m: {b: 1, c: 1}"},
		{"a map that is ours alone takes its defaults along", "m: {a: 1, c: 1}", "f:m: {f:a: {}}", "{}", "{}", "{}"},
		{"a map that is one value is replaced", "m: {a: 1}", "{}", "f:m: {}", "m: {b: 1}", "m: {b: 1}"},
		{"so is a list without keys", "l: [a, b]", "f:l: {}", "{}", "l: [c]", "l: [c]"},
		{"a null spares what is theirs", "m: {a: 1, b: 1}", "f:m: {f:a: {}}", "f:m: {f:b: {}}", "m: null", "m: {b: 1}"},
		{"a set keeps their items in place", "l: [t, a]", `f:l: {'v:"a"': {}}`, `f:l: {'v:"t"': {}}`, "l: [b]", "l: [t, b]"},
		{"and behind the item that they followed", "l: [a, t]", `f:l: {'v:"a"': {}}`, `f:l: {'v:"t"': {}}`, "l: [new, a, last]", "l: [new, a, t, last]"},
		{
			"an item keeps what was assigned to it", "ports: [{port: 53, protocol: TCP, nodePort: 1}]", ourTCP, "{}",
			"ports: [{port: 53, protocol: UDP}, {port: 53}]", "ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP, nodePort: 1}]",
		},
		{
			"items with one key are taken as they are", "ports: [{port: 53, protocol: TCP, name: old}]", ourTCP, "{}",
			"ports: [{port: 53, name: a}, {port: 53, name: b}]", "ports: [{port: 53, name: a}, {port: 53, name: b}]",
		},
		{
			"a key's default is learnt from the live item", "l: [{name: x, zone: a, size: 1}]", "f:l: {" + zoneA + ": {f:name: {}}}", "{}",
			"l: [{name: x}]", "l: [{name: x, zone: a, size: 1}]",
		},
		{"but never from another's", "l: [{name: x, zone: a}]", "{}", "f:l: {" + zoneA + ": {f:name: {}}}", "l: [{name: x}]", "l: [{name: x, zone: a}, {name: x}]"},
	} {
		t.Run(row.name, func(t *testing.T) {
			ours, holders := Holders{}.WithApplyOf("us", "v1")
			theirs, holders := holders.WithApplyOf("them", "v1")
			ours.Take(setFrom(t, row.ours))
			theirs.Take(setFrom(t, row.theirs))
			object := objectFrom(t, row.live)
			object.Object = Merge(object.Object, objectFrom(t, row.desired).Object, holders, "us")
			wantObject(t, object, row.want)
		})
	}
}

func TestFingerprint(t *testing.T) {
	const repeated = `f:env: {'k:{"name":"a"}': {}}`
	for _, row := range []struct {
		name, sent, declared, now, theirs string
		want                              bool
	}{
		{"a map that was declared empty is filled", "m: {}", "f:m: {}", "m: {a: 1}", "f:m: {f:a: {}}", false},
		{"so is a keyed list", "env: []", "f:env: {}", "env: [{name: a}]", repeated, false},
		{"a map that was stored empty is removed", "m: {}", "f:m: {}", "other: {}", "f:other: {}", true},
		{"an empty selector is narrowed", "m: {}", "f:m: {}", "m: {a: 1}", "f:m: {}", true},
		{"an empty list of rules gets one", "l: []", "f:l: {}", "l: [a]", "f:l: {}", true},
		{"the second item of a key changes", "env: [{name: a}, {name: a, value: x}]", repeated, "env: [{name: a}, {name: a, value: z}]", repeated, true},
		{"or goes", "env: [{name: a}, {name: a, value: x}]", repeated, "env: [{name: a}]", repeated, true},
		{"another holds the same value", "m: {a: 1}", "f:m: {f:a: {}}", "m: {a: 1}", "f:m: {f:a: {}}", false},
	} {
		t.Run(row.name, func(t *testing.T) {
			sent := objectFrom(t, row.sent).Object
			if got, _ := Take(sent, sent, setFrom(t, row.declared)).Changed(objectFrom(t, row.now).Object, nil, setFrom(t, row.theirs)); got != row.want {
				t.Errorf("changed: %t", got)
			}
		})
	}
}

func TestIsStillAbsent(t *testing.T) {
	for _, row := range []struct {
		name, parent, now string
		want              bool
	}{
		{"nothing has changed", "probe", "probe: {port: 1}", true},
		{"it has been set again", "probe", "probe: {x: 1}", false},
		{"its map has been removed", "probe", "{}", false},
		{"the last annotation has gone", "annotations", "{}", true},
	} {
		saved := Saved{Path: Path{}.Member(row.parent).Member("x"), Existed: 1}
		if got := saved.IsStillAbsent(objectFrom(t, row.now).Object); got != row.want {
			t.Errorf("%s: got %t", row.name, got)
		}
	}
}
