package chart

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"cfnkube/internal/source"
	"cfnkube/internal/transport"
)

const asHelmWritesIt = `apiVersion: v1
entries:
  app-two:
  - {version: 9.0.0, urls: [wrong]}
  app:
  - description: |
      app:

      # not a comment
    urls:
    - app.tgz
    version: 1.0.0
  zebra:
  - {version: 8.0.0, urls: [wrong]}
generated: "2030-01-01T00:00:00Z"
`

func TestIndexIsReadInAnyLayout(t *testing.T) {
	for name, text := range map[string]string{
		"as Helm writes it": asHelmWritesIt,
		"Windows":           "\ufeff" + strings.ReplaceAll(asHelmWritesIt, "\n", "\r\n"),
		"an anchor":         "entries:\n  aaa:\n  - urls: &id [app.tgz]\n  app:\n  - {version: 1.0.0, urls: *id}\n",
		"four spaces":       "entries:\n    app:\n        - {version: 1.0.0, urls: [app.tgz]}\n",
		"JSON":              "{\n  \"entries\": {\"app\": [{\"version\": \"1.0.0\", \"urls\": [\"app.tgz\"]}]}\n}",
	} {
		if entries, err := entriesOf([]byte(text), "app"); fmt.Sprint(entries) != "[{1.0.0 [app.tgz]  }]" || err != nil {
			t.Errorf("%s: got %v, %v", name, entries, err)
		}
	}
	if _, err := entriesOf([]byte("<html></html>"), "app"); err == nil {
		t.Error("a web page passed for an index")
	}
	if cut := excerpt([]byte(asHelmWritesIt), "app"); strings.Contains(string(cut), "wrong") {
		t.Errorf("other charts would be parsed too:\n%s", cut)
	}
}

func TestLoginGoesOnlyToTheRepository(t *testing.T) {
	var logins []string
	note := func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		logins = append(logins, r.URL.Path+"="+password)
	}
	other := httptest.NewServer(http.HandlerFunc(note))
	defer other.Close()
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(w, r)
		_, _ = fmt.Fprintf(w, "entries: {near: [{version: 1.0.0, urls: [near.tgz]}], far: [{version: 1.0.0, urls: ['%s/far.tgz']}]}", other.URL)
	}))
	defer repository.Close()
	network := transport.New(t.Context(), "us-east-1", aws.Credentials{}, transport.Options{})
	defer network.Close()
	for _, name := range []string{"near", "far"} {
		_, err := Source{Chart: name, Repository: repository.URL + "/charts/", Username: "me", Password: "pw"}.Fetch(t.Context(), network)
		if !strings.Contains(fmt.Sprint(err), "not a valid chart archive") {
			t.Errorf("got %v", err)
		}
	}
	if got := strings.Join(logins, " "); got != "/charts/index.yaml=pw /charts/near.tgz=pw /charts/index.yaml=pw /far.tgz=" {
		t.Errorf("got %s", got)
	}
}

func TestLargeIndexIsReadWithinTheMemoryLimit(t *testing.T) {
	var index bytes.Buffer
	index.WriteString("apiVersion: v1\nentries:\n")
	for chart := 0; index.Len() < 30<<20; chart++ {
		fmt.Fprintf(&index, "  app%d:\n", chart)
		for version := range 500 {
			fmt.Fprintf(&index, "  - description: %s\n    urls:\n    - app.tgz\n    version: 1.%d.0\n", strings.Repeat("word ", 60), version)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(index.Bytes()) }))
	defer server.Close()
	network := transport.New(t.Context(), "us-east-1", aws.Credentials{}, transport.Options{})
	defer network.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found, _, err := Source{Chart: "app77", Repository: server.URL}.locate(t.Context(), network, source.Request{})
	runtime.ReadMemStats(&after)
	// All that was ever allocated is more than what was in use at once.
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err != nil || found.URL != server.URL+"/app.tgz" || allocated > 128 {
		t.Errorf("got %s, %v after allocating %d MiB", found.URL, err, allocated)
	}
}

// H11: AWSQS panicked on a file name without letters.
func TestNameOfAnArchive(t *testing.T) {
	for chart, want := range map[string]string{"s3://b/aws-lb-1.0.tgz": "aws", "https://h/1.0?x=y": "", "oci://h/team/app:1": "app", "alias/app": "app"} {
		if got := (Source{Chart: chart}).Name(); got != want {
			t.Errorf("%s: got %q", chart, got)
		}
	}
}
