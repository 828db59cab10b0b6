package inventory

import (
	"reflect"
	"testing"
	"time"
)

func TestWhatARollbackGoesBackTo(t *testing.T) {
	v1, v2 := Snapshot{Input: "v1", Content: "one"}, Snapshot{Input: "v2", Content: "two"}
	succeeded, failed := Attempt{ID: "last", Done: true}, Attempt{ID: "last"}
	for _, row := range []struct {
		name       string
		last       Attempt
		input      string
		flagged    bool
		isRollback bool
		target     Snapshot
		undoes     string
	}{
		{name: "our update failed", last: failed, input: "v2", flagged: true, isRollback: true, target: v2, undoes: "last"},
		{name: "our update failed, and the flag is missing", last: failed, input: "v2", isRollback: true, target: v2, undoes: "last"},
		{name: "our update succeeded, and a later resource failed", last: succeeded, input: "v1", flagged: true, isRollback: true, target: v1, undoes: "last"},
		{name: "our update failed before it began", last: succeeded, input: "v2", flagged: true, isRollback: true, target: v2},
		{name: "a rollback is tried again", last: Attempt{ID: "last", Undoing: true, Undoes: "update"}, input: "v2", flagged: true, isRollback: true, target: v2, undoes: "update"},
		{name: "the target is no longer on record", last: succeeded, input: "v0", flagged: true, isRollback: true, undoes: "last"},
		{name: "the user goes back to the earlier template", last: succeeded, input: "v1"},
		{name: "the same input is deployed again", last: succeeded, input: "v2"},
		{name: "a new input follows a failure that was not rolled back", last: failed, input: "v3"},
		{name: "a Delete has no input", last: failed, flagged: true},
	} {
		t.Run(row.name, func(t *testing.T) {
			state := State{Holder: Holder{Previous: v1, LastApplied: v2}, Attempt: row.last}
			if target, isRollback := state.RollbackTarget(row.input, row.flagged); target != row.target || isRollback != row.isRollback {
				t.Errorf("got %+v, %t", target, isRollback)
			}
			if got := state.UndoneAttempt(row.input, false); row.isRollback && got != row.undoes {
				t.Errorf("it undoes %q, want %q", got, row.undoes)
			}
		})
	}
}

func TestAReleasePassesToAnotherResourceAndBack(t *testing.T) {
	giver := Holder{Owner: "old", Stack: Stack{ID: "stack", LogicalID: "Old"}, Committed: true, LastApplied: Snapshot{Input: "v1", Revision: 3}}
	for _, adopted := range []bool{false, true} {
		state := State{Holder: giver, Adopted: adopted, Attempt: Attempt{Done: true}, Inventory: []*Entry{{Kept: true}}}
		state.PassTo("new")
		if want := (Holder{Owner: "new", LastApplied: giver.LastApplied}); !reflect.DeepEqual(state.Holder, want) {
			t.Errorf("the taker holds %+v", state.Holder)
		}
		if state.Adopted != adopted || len(state.Inventory) != 1 || state.GiverIndex("old") != 0 {
			t.Errorf("what was known of the release has changed: %+v", state)
		}

		state.PassTo("newest")
		state.HandBack(state.GiverIndex("old"))
		if !reflect.DeepEqual(state.Holder, giver) || len(state.Givers) != 0 || !state.IsInSync("v1") {
			t.Errorf("the giver got back %+v", state)
		}
	}
}

func TestAGiversKeepPolicyComesBackWithItsRelease(t *testing.T) {
	for _, row := range []struct {
		name         string
		giver, taker bool
		then         func(*State)
		want         bool
	}{
		{"the taker removed it", true, false, func(s *State) { s.HandBack(0) }, true},
		{"the taker added it", false, true, func(s *State) { s.HandBack(0) }, true},
		{"neither had it", false, false, func(s *State) { s.HandBack(0) }, false},
		{"the taker still holds the release", true, false, func(*State) {}, false},
		{"the giver has applied again", true, false, func(s *State) { s.HandBack(0); s.Commit(Snapshot{}) }, false},
	} {
		entry := &Entry{KeepPolicy: row.giver}
		state := State{Inventory: []*Entry{entry}}
		state.PassTo("new")
		entry.KeepPolicy = row.taker
		row.then(&state)
		if state.SetKeepPolicy(entry, row.taker); entry.KeepPolicy != row.want {
			t.Errorf("%s: the policy is keep: %t", row.name, entry.KeepPolicy)
		}
	}

	// An object that the taker's chart has dropped is in no revision, so nothing sets its policy again.
	entry := &Entry{KeepPolicy: true}
	state := State{Inventory: []*Entry{entry}}
	state.PassTo("new")
	entry.KeepPolicy = false
	if state.HandBack(0); !entry.KeepPolicy {
		t.Error("handing back has not restored the policy")
	}
}

func TestAReleaseTakenInTheMiddleOfAnUpdateIsOutOfSync(t *testing.T) {
	state := State{Holder: Holder{Owner: "old", LastApplied: Snapshot{Input: "v1"}}, Attempt: Attempt{ID: "failed"}}
	if state.PassTo("new"); state.IsInSync("v1") {
		t.Error("the taker would not apply its input")
	}
}

func TestStartOverAfterAnUninstallByHand(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, adopted := range map[string]bool{"an adopted release's objects stay adopted": true, "our own release's objects stay ours": false} {
		t.Run(name, func(t *testing.T) {
			state := State{
				Holder:  Holder{LastApplied: Snapshot{Content: "two", Revision: 2}, Previous: Snapshot{Content: "one", Revision: 1}},
				Adopted: adopted, Attempt: Attempt{Started: now}, Inventory: []*Entry{{}},
			}
			state.StartOver()
			if state.Inventory[0].Adopted != adopted || state.Adopted || !state.FirstDeployed.Equal(now) {
				t.Errorf("got %+v with %#v", state, state.Inventory[0])
			}
			if state.LastApplied != (Snapshot{Content: "two"}) || state.Previous != (Snapshot{Content: "one"}) {
				t.Errorf("a rollback must go by content, not by the old numbers: %+v", state.Holder)
			}
		})
	}
}
