package kube

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/discovery"

	"cfnkube/internal/cfn/step"
)

var aggregatedRoots = map[string]string{
	"/api": `{"kind":"APIGroupDiscoveryList","items":[{"versions":[
		{"version":"v1","resources":[{"resource":"pods","responseKind":{"kind":"Pod"},"subresources":[{"subresource":"log","responseKind":{"kind":"Pod"}}]}]}]}]}`,
	"/apis": `{"kind":"APIGroupDiscoveryList","items":[
		{"metadata":{"name":"example.com"},"versions":[
			{"version":"v2","resources":[{"resource":"widgets","responseKind":{"kind":"Widget"}}]},
			{"version":"v1","resources":[{"resource":"widgets","responseKind":{"kind":"Widget"}}]}]},
		{"metadata":{"name":"metrics.k8s.io"},"versions":[{"version":"v1beta1","freshness":"Stale"}]}]}`,
}

var olderDiscovery = map[string]string{
	"/api":    `{"kind":"APIVersions","versions":["v1"]}`,
	"/api/v1": `{"groupVersion":"v1","resources":[{"name":"pods","kind":"Pod"},{"name":"pods/log","kind":"Pod"}]}`,
	"/apis": `{"kind":"APIGroupList","groups":[
		{"name":"example.com","versions":[{"groupVersion":"example.com/v2","version":"v2"},{"groupVersion":"example.com/v1","version":"v1"}]},
		{"name":"metrics.k8s.io","versions":[{"groupVersion":"metrics.k8s.io/v1beta1","version":"v1beta1"}]}]}`,
	"/apis/example.com/v2": `{"groupVersion":"example.com/v2","resources":[{"name":"widgets","kind":"Widget"}]}`,
	"/apis/example.com/v1": `{"groupVersion":"example.com/v1","resources":[{"name":"widgets","kind":"Widget"}]}`,
}

// serving answers any other path as an aggregated API that is down does.
func serving(bodies map[string]string, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		if bodies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, bodies[r.URL.Path])
	}
}

func TestBothFormsOfDiscoveryGiveTheSameKinds(t *testing.T) {
	for name, handler := range map[string]http.Handler{
		"aggregated": serving(aggregatedRoots, discovery.AcceptV2),
		"older":      serving(olderDiscovery, discovery.AcceptV1),
	} {
		api, err := clientOf(t, handler).API()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, resource := range api.Resources {
			got = append(got, resource.prefix()+"/"+resource.Name)
		}
		for _, silent := range api.Silent {
			got = append(got, "silent "+silent.String())
		}
		want := []string{"/api/v1/pods", "/apis/example.com/v2/widgets", "/apis/example.com/v1/widgets", "silent metrics.k8s.io/v1beta1"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// Kinds that are missing would have their objects taken for gone.
func TestDiscoveryFailsIfEitherRootDoes(t *testing.T) {
	for root, body := range aggregatedRoots {
		if _, err := clientOf(t, serving(map[string]string{root: body}, discovery.AcceptV2)).API(); !step.Is(err, step.Unavailable) {
			t.Errorf("with only %s: got %v", root, err)
		}
	}
}

func TestDiscoveryTakesOneRoundTrip(t *testing.T) {
	var requests atomic.Int64
	bothAreOpen := make(chan struct{})
	_, err := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			close(bothAreOpen)
		}
		select {
		case <-bothAreOpen:
			serving(aggregatedRoots, discovery.AcceptV2)(w, r)
		case <-time.After(20 * time.Second):
			t.Errorf("%s came alone", r.URL.Path)
		}
	})).API()
	if err != nil || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
