package reconcile

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/fields"
)

func TestProvesOwnership(t *testing.T) {
	for us, manager := range map[inventory.Owner]string{ourResource: kube.FieldManager, ourRelease: kube.HelmManager} {
		for _, row := range []struct {
			name      string
			mark      inventory.Mark
			writtenBy string
			want      bool
		}{
			{"our mark, written by us", inventory.Mark{Owner: us}, manager, true},
			{"a claim that we keep for its data", inventory.Mark{Owner: us, Kept: inventory.KeptForData}, manager, true},
			{"a ReplicaSet's copy of its Deployment's mark", inventory.Mark{Owner: us}, "kube-controller-manager", false},
			{"another's mark", inventory.Mark{Owner: otherResource}, manager, false},
			{"no mark", inventory.Mark{}, manager, false},
			{"what a resource policy has kept", inventory.Mark{Owner: us, Kept: inventory.KeptForPolicy}, manager, false},
			{"what was kept for lack of an answer", inventory.Mark{Owner: us, Kept: inventory.KeptForSafety}, manager, false},
		} {
			t.Run(row.name+"/"+manager, func(t *testing.T) {
				live, held := objectAt(claim), fields.Set{}
				row.mark.AddTo(live)
				held.AddPath(markPath)
				meta := metav1.ObjectMeta{Annotations: live.GetAnnotations(), ManagedFields: []metav1.ManagedFieldsEntry{held.AppliedBy(row.writtenBy, "v1")}}
				if got := provesOwnership(kube.Found{Ref: claim, ObjectMeta: meta}, us); got != row.want {
					t.Errorf("got %t", got)
				}
			})
		}
	}
}
