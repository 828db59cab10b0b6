package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"cfnkube/internal/transport"
)

func zipped(plain []byte) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(plain)
	_ = zipper.Close()
	return packed.Bytes()
}

func archiveOf(version string) []byte {
	var plain bytes.Buffer
	text, writer := "{apiVersion: v2, name: app, version: "+version+"}", tar.NewWriter(&plain)
	_ = writer.WriteHeader(&tar.Header{Name: "app/Chart.yaml", Size: int64(len(text))})
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return zipped(plain.Bytes())
}

// site is a repository and a registry in one.
type site struct{ *http.ServeMux }

func (s site) put(path string, body []byte, headers ...string) {
	s.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.UserAgent(), "Helm/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = w.Write(body)
	})
}

func (s site) putManifest(repository, mediaType string, held manifest, tags ...string) oci.Descriptor {
	body, _ := json.Marshal(held)
	described := content.NewDescriptorFromBytes(mediaType, body)
	for _, reference := range append(tags, described.Digest.String()) {
		s.put("/v2/"+repository+"/manifests/"+reference, body, "Content-Type", mediaType, "Docker-Content-Digest", described.Digest.String())
	}
	return described
}

func (s site) push(repository, version string, tags ...string) oci.Descriptor {
	archive := archiveOf(version)
	layer := content.NewDescriptorFromBytes("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
	s.put("/v2/"+repository+"/blobs/"+layer.Digest.String(), archive)
	return s.putManifest(repository, oci.MediaTypeImageManifest, manifest{Layers: []oci.Descriptor{layer}}, tags...)
}

func TestChartsAreFoundWhereHelmFindsThem(t *testing.T) {
	s := site{http.NewServeMux()}
	server := httptest.NewServer(s)
	defer server.Close()
	web, registry := server.URL, "oci://"+server.Listener.Addr().String()

	s.put("/index.yaml", zipped(fmt.Appendf(nil, `entries:
  app: [{version: 1.0.0, urls: [app.tgz]}]
  team/nested: [{version: 1.0.0, urls: [app.tgz]}]
  mixed: [null, {version: 3.0.0, urls: [x]}, {name: mixed, type: odd, version: 2.0.0, urls: [x]}, {name: mixed, version: 1.0.0, urls: [app.tgz]}]
  gone: [{version: 1.0.0, urls: [gone.tgz]}]
  pushed: [{version: 1.1.0, urls: ['%s/team/app']}]
`, registry)), "Content-Encoding", "gzip")
	s.put("/app.tgz", archiveOf("1.0.0"), "Content-Encoding", "gzip")
	s.HandleFunc("/asset", func(w http.ResponseWriter, r *http.Request) {
		// A release asset of a code host is described in JSON, unless its bytes are asked for.
		if strings.Contains(r.Header.Get("Accept"), "application/octet-stream") {
			http.Redirect(w, r, "/app.tgz", http.StatusFound)
		}
	})
	s.push("team/app", "1.1.0", "1.1.0")
	s.push("team/app", "2.0.0-rc.1", "2.0.0")
	s.push("team/app", "9.0.0", "20240101")
	s.put("/v2/team/app/tags/list", []byte(`{"tags": ["1.1.0", "2.0.0", "20240101"]}`))
	s.push("app", "3.0.0", "1.1.0")
	s.push("a/b/unlisted", "4.0.0", "v4.0.0", "4.0")
	image, inner := s.putManifest("indexed", oci.MediaTypeImageManifest, manifest{}, "image"), s.push("indexed", "5.0.0")
	s.putManifest("indexed", oci.MediaTypeImageIndex, manifest{Manifests: []oci.Descriptor{image, inner}}, "5.0.0")

	network := transport.New(t.Context(), "us-east-1", aws.Credentials{}, transport.Options{})
	defer network.Close()
	for _, test := range []struct{ repository, chart, version, want string }{
		{web, "app", "", "1.0.0 under 1.0.0"},
		{web + "\n", " alias/app\n", " 1.0.0\n", "1.0.0 under 1.0.0"},
		{web, "team/nested", "", "1.0.0 under 1.0.0"},
		{web, "mixed", "", "1.0.0 under 1.0.0"},
		{web, "pushed", "", "1.1.0 under 1.1.0"},
		{"", web + "/asset", "", "1.0.0 under "},
		{registry, "team/app", "1.1.0", "1.1.0 under 1.1.0"},
		{registry, "alias/app", "1.1.0", "3.0.0 under 1.1.0"},
		{registry, "team/app", "", "2.0.0-rc.1 under 2.0.0"},
		{registry, "team/app", "1.1", "1.1.0 under 1.1.0"},
		{registry, "team/app:2.0.0", "", "2.0.0-rc.1 under 2.0.0"},
		{registry, "a/b/unlisted", "v4.0.0", "4.0.0 under v4.0.0"},
		{registry, "a/b/unlisted", "4.0", "4.0.0 under 4.0"},
		{registry, "indexed", "5.0.0", "5.0.0 under 5.0.0"},

		{registry, "indexed", "image", "image is not a Helm chart (tried " + registry + "/indexed)"},
		{registry, "team/app", "not a tag", "neither a version, a range nor a tag (tried " + registry + "/team/app)"},
		{registry, "x/y/app", "1.1.0", "no such chart or version (tried " + registry + "/x/y/app)"},
		{registry, "x/y", "1.1.0", "(tried " + registry + "/y) (tried " + registry + "/x/y)"},
		{web + "/absent?key=hunter2", "app", "", "404 Not Found (tried " + web + "/absent/index.yaml)"},
		{web, "absent", "", "no chart named absent (tried " + web + "/index.yaml)"},
		{web + "?key=hunter2", "gone", "", "404 Not Found (tried " + web + "/gone.tgz)"},
		{web, "./app", "", "give its address or name"},
	} {
		found, err := Source{Repository: test.repository, Chart: test.chart, Version: test.version, PlainHTTP: true}.Fetch(t.Context(), network)
		got := fmt.Sprint(err)
		if err == nil {
			got = found.Chart.Metadata.Version + " under " + found.Tag
		}
		if !strings.HasSuffix(got, test.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
