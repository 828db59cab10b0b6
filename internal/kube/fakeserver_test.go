package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"cfnkube/internal/kube/auth"
)

// fakeServer is an API server that serves a few core kinds, and stores nothing.
type fakeServer struct {
	// bodies has the JSON for each path that exists.
	bodies map[string]string
	// refusals has the status code for each path that fails.
	refusals map[string]int
	// healsAfter, if set, is how many refusals there are in all.
	healsAfter int
	mutex      sync.Mutex
	// writes are the requests that would have changed something.
	writes []string
}

func (f *fakeServer) client(t *testing.T) *Client {
	f.bodies["/api"] = `{"kind":"APIVersions","versions":["v1"]}`
	f.bodies["/apis"] = `{"kind":"APIGroupList","groups":[]}`
	f.bodies["/api/v1"] = `{"kind":"APIResourceList","groupVersion":"v1","resources":[
		{"name":"configmaps","kind":"ConfigMap","namespaced":true,"verbs":["list"]}, {"name":"pods","kind":"Pod","namespaced":true}]}`
	return clientOf(t, f)
}

func clientOf(t *testing.T, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(&auth.Connection{Config: &rest.Config{Host: server.URL, QPS: -1}, HTTP: server.Client(), HowToGrant: func() string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func (f *fakeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if r.Method != http.MethodGet && r.URL.Query().Get("dryRun") != "All" {
		f.writes = append(f.writes, r.Method+" "+r.URL.Path)
	}
	if code, refused := f.refusals[r.URL.Path]; refused {
		if f.healsAfter--; f.healsAfter == 0 {
			clear(f.refusals)
		}
		w.WriteHeader(code)
		return
	}
	body, found := f.bodies[r.URL.Path]
	if sent, _ := io.ReadAll(r.Body); len(sent) > 0 && r.URL.Query().Has("dryRun") {
		body, found = string(sent), true
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}

func documentsFrom(t *testing.T, manifest string) []*Document {
	t.Helper()
	documents, err := Parse([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	return documents
}

func objectFrom(t *testing.T, manifest string) *Object {
	t.Helper()
	object, err := documentsFrom(t, manifest)[0].Object()
	if err != nil {
		t.Fatal(err)
	}
	return object
}
