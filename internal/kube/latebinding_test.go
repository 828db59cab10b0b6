package kube

import (
	"strings"
	"testing"
)

func TestReadinessOfAClaim(t *testing.T) {
	const (
		classes = "/apis/storage.k8s.io/v1/storageclasses/"
		pods    = "/api/v1/namespaces/n/pods"
		events  = "/api/v1/namespaces/n/events"
		late    = "spec: {storageClassName: late}"
		waits   = "waits: PVC is not Bound"
	)
	user := func(metadata, claim string) string {
		return `{"metadata":{` + metadata + `},"spec":{"volumes":[{"name":"a"},{"persistentVolumeClaim":{"claimName":"` + claim + `"}}]}}`
	}
	for _, row := range []struct {
		name, metadata, spec, pod, event string
		refusals                         map[string]int
		want                             string
	}{
		{name: "unused", spec: late, want: "passes"},
		{name: "class in the old annotation", metadata: "annotations: {volume.beta.kubernetes.io/storage-class: late}", want: "passes"},
		{name: "a pod uses another", spec: late, pod: user("", "other"), want: "passes"},
		{name: "its pod is leaving", spec: late, pod: user(`"deletionTimestamp":"2030-01-01T00:00:00Z"`, "data"), want: "passes"},
		{name: "a pod uses it", spec: late, pod: user("", "data"), want: waits},
		{name: "a node is chosen", metadata: "annotations: {volume.kubernetes.io/selected-node: a}", spec: late, want: waits},
		{name: "it names its volume", spec: "spec: {storageClassName: late, volumeName: v}", want: waits},
		{name: "it is being deleted", metadata: `deletionTimestamp: "2030-01-01T00:00:00Z"`, spec: late, want: "waits"},
		{name: "its class binds at once", spec: "spec: {storageClassName: prompt}", want: waits},
		{name: "its class is absent", spec: "spec: {storageClassName: absent}", want: waits},
		{name: "it has no class", want: waits},
		{name: "a confined role sees the event", spec: late, event: `{"reason":"WaitForFirstConsumer"}`, refusals: map[string]int{classes + "late": 403}, want: "passes"},
		{name: "a confined role sees another event", spec: late, event: `{"reason":"ExternalProvisioning"}`, refusals: map[string]int{classes + "late": 403}, want: waits},
		{name: "pods may not be listed", spec: late, refusals: map[string]int{pods: 403}, want: "passes"},
		{name: "an outage proves nothing", spec: late, refusals: map[string]int{pods: 503}, want: "waits: the list of pods"},
	} {
		t.Run(row.name, func(t *testing.T) {
			server := &fakeServer{refusals: row.refusals, bodies: map[string]string{
				classes + "late":   `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","volumeBindingMode":"WaitForFirstConsumer"}`,
				classes + "prompt": `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","volumeBindingMode":"Immediate"}`,
				pods:               `{"apiVersion":"v1","kind":"PodList","items":[` + row.pod + `]}`,
				events:             `{"apiVersion":"v1","kind":"EventList","items":[` + row.event + `]}`,
			}}
			claim := objectFrom(t, "apiVersion: v1\nkind: PersistentVolumeClaim\nstatus: {phase: Pending}\n"+
				"metadata: {name: data, namespace: 'n', "+row.metadata+"}\n"+row.spec)
			if got := verdictOf(server.client(t).Readiness(t.Context())(claim)); !strings.HasPrefix(got, row.want) {
				t.Errorf("it %s, want %s", got, row.want)
			}
		})
	}
}
