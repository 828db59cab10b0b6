package inventory

import (
	"slices"
	"testing"
)

func TestArchivesStayWhileAnUpdateOrRollbackCouldNeedThem(t *testing.T) {
	archive := ArchiveOf([]byte("chart"))
	pinned := Snapshot{Pin: Pin{Archive: archive}}
	for _, test := range []struct {
		name           string
		state          State
		stays, isWhole bool
	}{
		{"the last applied", State{Holder: Holder{LastApplied: pinned}}, true, true},
		{"the one before", State{Holder: Holder{Previous: pinned}}, true, true},
		{"a giver's", State{Givers: []Holder{{LastApplied: pinned}}}, true, true},
		{"that of an attempt under way", State{Attempt: Attempt{Pin: pinned.Pin}}, true, false},
		{"that of an attempt that was not applied", State{Attempt: Attempt{Pin: pinned.Pin, Done: true}}, false, false},
		{"an older one", State{}, false, false},
	} {
		if test.state.HasArchive(archive) {
			t.Errorf("%s counts as kept before it is listed", test.name)
		}
		test.state.ListArchive(archive)
		stays := !slices.Contains(test.state.unusedArchives(), archive)
		if isWhole := test.state.HasArchive(archive); stays != test.stays || isWhole != test.isWhole {
			t.Errorf("%s: stays %t, is whole %t", test.name, stays, isWhole)
		}
	}
}
