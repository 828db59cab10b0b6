package chart

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/distribution/distribution/v3/configuration"
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/inmemory"
	"github.com/sirupsen/logrus"

	"cfnkube/internal/transport"
)

// internet answers for every host name, with a real registry behind all but those of AWS's APIs.
type internet struct {
	registry http.Handler
	// logins has the Authorization that a host demands. realm, if set, is where they are exchanged for a token.
	logins map[string]string
	realm  string

	mutex sync.Mutex
	seen  []string
}

func basic(login string) string { return base64.StdEncoding.EncodeToString([]byte(login)) }

func (n *internet) RoundTrip(request *http.Request) (*http.Response, error) {
	host, given := request.URL.Host, request.Header.Get("Authorization")
	n.mutex.Lock()
	n.seen = append(n.seen, host+" "+strings.Split(given, ",")[0])
	n.mutex.Unlock()
	answer, needed := httptest.NewRecorder(), n.logins[host]
	switch {
	case strings.HasPrefix(host, "api.ecr-public"):
		_, _ = fmt.Fprintf(answer, `{"authorizationData": {"authorizationToken": %q}}`, basic("AWS:public"))
	case strings.HasPrefix(host, "api.ecr"):
		_, _ = fmt.Fprintf(answer, `{"authorizationData": [{"authorizationToken": %q}]}`, basic("AWS:"+host))
	case request.URL.Path == "/token":
		_, _ = fmt.Fprintf(answer, `{"token": %q}`, strings.TrimPrefix(given, "Basic ")+"!")
	case needed != "" && given != "Basic "+basic(needed) && given != "Bearer "+basic(needed)+"!":
		answer.Header().Set("Www-Authenticate", map[bool]string{true: `Basic realm="r"`, false: `Bearer realm="` + n.realm + `"`}[n.realm == ""])
		answer.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(request.URL.Path, "/blobs/") && !strings.HasPrefix(host, "blobs."):
		http.Redirect(answer, request, "https://blobs."+host+request.URL.Path, http.StatusTemporaryRedirect)
	default:
		inbound := httptest.NewRequest(request.Method, request.URL.String(), nil)
		inbound.Header = request.Header
		n.registry.ServeHTTP(answer, inbound)
	}
	response := answer.Result()
	response.Request = request
	return response, nil
}

func (n *internet) fetch(t *testing.T, source Source) string {
	n.seen = nil
	network := transport.New(t.Context(), "eu-west-1", aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b"},
		transport.Options{Wrap: func(http.RoundTripper) http.RoundTripper { return n }})
	defer network.Close()
	found, err := source.Fetch(t.Context(), network)
	if err != nil {
		return err.Error()
	}
	return found.Chart.Metadata.Version
}

// pushed returns a registry into which the Helm CLI has pushed team/app.
func pushed(t *testing.T) *internet {
	logrus.SetOutput(io.Discard)
	config := &configuration.Configuration{Storage: configuration.Storage{"inmemory": {}}}
	config.Tags.MaxTags, config.HTTP.DrainTimeout = 1000, time.Second
	registry := handlers.NewApp(t.Context(), config)
	server := httptest.NewServer(registry)
	defer server.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 0.0.0}"), 0o600); err != nil {
		t.Fatal(err)
	}
	out := t.TempDir()
	for _, version := range []string{"1.0.0", "1.2.0+build", "2.0.0", "3.0.0-rc.1"} {
		for _, arguments := range [][]string{
			{"package", dir, "--version", version, "--destination", out},
			{"push", filepath.Join(out, "app-"+version+".tgz"), "oci://" + server.Listener.Addr().String() + "/team", "--plain-http"},
		} {
			command := exec.Command("../../../.tools/bin/helm", arguments...)
			command.Env = []string{"HOME=" + out}
			if output, err := command.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
		}
	}
	return &internet{registry: registry}
}

// A user's report: a chart that the CLI had pushed to ECR was refused as invalid.
func TestRegistryReferences(t *testing.T) {
	n := pushed(t)
	const address = "oci://registry.example.com/team"
	for source, want := range map[Source]string{
		{Chart: address + "/app:1.0.0", Version: "2.0.0"}:              "1.0.0",
		{Chart: address + "/app:1.2.0+build"}:                          "1.2.0+build",
		{Chart: address + "/app", Version: "1.2.0+build"}:              "1.2.0+build",
		{Chart: address + "/app", Version: "^1"}:                       "1.2.0+build",
		{Chart: address + "/app"}:                                      "2.0.0",
		{Chart: "alias/app", Repository: address + "/", Version: "<2"}: "1.2.0+build",
		{Chart: address + "/app", Version: "latest"}:                   "Chart: registry.example.com has no such chart or version (tried " + address + "/app)",
		{Chart: address + "/absent"}:                                   "Chart: registry.example.com has no such chart or version (tried " + address + "/absent)",
		{Chart: "oci://"}:                                              "Chart: the address must be of the form oci://host/repository, with an optional :tag or @digest",
	} {
		if got := n.fetch(t, source); got != want {
			t.Errorf("%+v: got %s, want %s", source, got, want)
		}
	}
}

// H11: AWSQS misread the hosts of China and GovCloud, and logged in even without credentials.
func TestRegistryLogins(t *testing.T) {
	n := pushed(t)
	for host, login := range map[string]string{
		"123456789012.dkr.ecr.us-east-2.amazonaws.com":          "AWS:api.ecr.us-east-2.amazonaws.com",
		"123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn":      "AWS:api.ecr.cn-north-1.amazonaws.com.cn",
		"123456789012.dkr.ecr-fips.us-gov-west-1.amazonaws.com": "AWS:api.ecr.us-gov-west-1.amazonaws.com",
		"public.ecr.aws": "AWS:public",
	} {
		n.logins = map[string]string{host: login}
		if got := n.fetch(t, Source{Chart: "oci://" + host + "/team/app:1.0.0"}); got != "1.0.0" || n.seen[len(n.seen)-1] != "blobs."+host+" " {
			t.Errorf("%s: got %s after %q", host, got, n.seen)
		}
	}

	const lookalike = "123456789012.dkr.ecr.us-east-2.amazonaws.com.example.com"
	n.logins = map[string]string{lookalike: "me:hunter2", "registry.example.com": "me:hunter2"}
	if got := n.fetch(t, Source{Chart: "oci://" + lookalike + "/team/app:1.0.0"}); !strings.Contains(got, "refuses") || len(n.seen) != 1 {
		t.Errorf("got %s after %q", got, n.seen)
	}
	for realm, want := range map[string]string{
		"": "1.0.0", "https://auth.example.com/token": "1.0.0", "https://auth.example.org/token": "refuses",
	} {
		n.realm = realm
		got := n.fetch(t, Source{Chart: "oci://registry.example.com/team/app:1.0.0", Username: "me", Password: "hunter2"})
		if seen := strings.Join(n.seen, "\n"); !strings.Contains(got, want) || strings.Contains(seen, ".org B") || strings.Contains(seen, "blobs.registry.example.com B") {
			t.Errorf("%s: got %s after\n%s", realm, got, seen)
		}
	}
	if sameDomain(&url.URL{Host: "127.0.0.1:1"}, &url.URL{Host: "127.0.0.1:2"}) {
		t.Error("another port of an address passed for the registry's domain")
	}
}
