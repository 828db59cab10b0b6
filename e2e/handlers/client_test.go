package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"cfnkube/internal/cfn"
	"cfnkube/internal/cfn/step"
	"cfnkube/internal/kube"
	"cfnkube/internal/kube/auth"
)

// client is the handlers' own, as the cluster's administrator.
func (f fixture) client() *kube.Client { return f.clientWith(func(*http.Request) {}) }

// clientWith shows each request to before, and then sends it.
func (f fixture) clientWith(before func(*http.Request)) *kube.Client {
	config, err := clientcmd.RESTConfigFromKubeConfig(world.EKS.Plane(f.cluster).Kubeconfig)
	must(f.T, err)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(request *http.Request) (*http.Response, error) {
			before(request)
			return next.RoundTrip(request)
		})
	})
	transport, err := rest.HTTPClientFor(config)
	must(f.T, err)
	client, err := kube.NewClient(&auth.Connection{Config: config, HTTP: transport, HowToGrant: func() string { return "" }})
	must(f.T, err)
	return client
}

func TestAWatchWakesOnlyForWhatIsAwaited(t *testing.T) {
	t.Parallel()
	isReady := func(live *kube.Object) error {
		if live.GetLabels()["ready"] == "" {
			return step.NotYet("it is not ready")
		}
		return nil
	}
	await := func(ctx context.Context, client *kube.Client, live *kube.Object) error {
		first := kube.Ref{Kind: "ConfigMap", Namespace: live.GetNamespace(), Name: "first"}
		targets := []kube.Target{{Ref: first}, {Ref: kube.RefOf(live)}}
		return client.Await(ctx, kube.Awaited{Targets: targets, Test: isReady, Wanting: func(int, *kube.Object, error) {}})
	}
	remove := func(ctx context.Context, client *kube.Client, live *kube.Object) error {
		_, err := client.Delete(ctx, live)
		return err
	}
	for name, row := range map[string]struct {
		wait func(context.Context, *kube.Client, *kube.Object) error
		// change comes before the watch begins, which must not miss it.
		change string
		wakes  bool
	}{
		"the last is ready":       {await, "label cm/last ready=yes", true},
		"only the first is ready": {await, "label cm/first ready=yes", false},
		"it is not ready yet":     {await, "label cm/last other=yes", false},
		"it has gone":             {remove, `patch cm/last --type=merge --patch={"metadata":{"finalizers":null}}`, true},
		"it has not gone yet":     {remove, "label cm/last other=yes", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(configMap("first", ""))
			f.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: last, finalizers: [example.com/hold]}}")
			client := f.client()
			live, err := client.Get(t.Context(), kube.Ref{Kind: "ConfigMap", Namespace: f.Name, Name: "last"})
			must(t, err)
			pending, isPending := errors.AsType[*step.Pending](row.wait(t.Context(), client, live))
			if !isPending || pending.Watch == nil {
				t.Fatalf("no watch came with %v", pending)
			}
			f.kubectl(row.change)

			patience := time.Second
			if row.wakes {
				patience = time.Minute
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			equal(t, pending.Watch(ctx), row.wakes)
		})
	}
}

func TestACRDThatIsGoingIsPolledByItsMetadata(t *testing.T) {
	if byRelay {
		t.Skip("the relay hides a request's headers")
	}
	f := newFixture(t)
	var isGoing atomic.Bool
	var metadataReads, wholeReads atomic.Int64
	f.logRequests("resource").refuse = func(request *http.Request) bool {
		switch {
		case !strings.Contains(request.URL.Path, "/customresourcedefinitions"):
		case request.Method == http.MethodDelete:
			isGoing.Store(true)
		case !isGoing.Load():
		case strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata"):
			metadataReads.Add(1)
		default:
			wholeReads.Add(1)
		}
		return false
	}
	// So many that a list pays.
	kinds := []string{"One", "Two", "Three"}
	r := f.Resource("resource", "App")
	r.Create(f.manifest(numbered(len(kinds), func(i int) string {
		return strings.NewReplacer("$K", kinds[i], "$k", strings.ToLower(kinds[i])).Replace(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $ks.$N.example.com, finalizers: [example.com/hold]}
spec:
  group: $N.example.com
  scope: Namespaced
  names: {kind: $K, plural: $ks}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	}))).Succeeds()

	request := f.until(r, r.Request(cfn.Delete, r.Properties), "example.com/hold")
	f.until(r, request, "example.com/hold")
	equal(t, wholeReads.Load(), 0)
	equal(t, metadataReads.Load() > 0, true)
	f.letGo("crd ones.$N.example.com twos.$N.example.com threes.$N.example.com")
	r.Delete().Succeeds()
}

// A refusal would have diff say that the deploy fails. On a wait it plans the object again.
func TestADryRunRefusesNoObjectForHavingJustGone(t *testing.T) {
	t.Parallel()
	update := func(ctx context.Context, client *kube.Client, live *kube.Object) error {
		_, err := client.Update(ctx, live)
		return err
	}
	apply := func(ctx context.Context, client *kube.Client, live *kube.Object) error {
		desired := kube.RefOf(live).Bare()
		desired.SetLabels(map[string]string{"changed": "yes"})
		_, err := client.Apply(ctx, desired, live, kube.WriteOptions{Manager: kube.FieldManager})
		return err
	}
	for _, row := range []struct {
		name  string
		write func(context.Context, *kube.Client, *kube.Object) error
		// The object goes just before the write's first request with this method.
		method string
	}{
		{"before an update", update, http.MethodGet},
		{"during an update", update, http.MethodPut},
		{"before an apply", apply, http.MethodGet},
		{"during an apply", apply, http.MethodPatch},
	} {
		t.Run(row.name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(configMap("going", "a: b"))
			var isDue atomic.Bool
			client, err := f.clientWith(func(request *http.Request) {
				if request.Method == row.method && isDue.Swap(false) {
					f.kubectl("delete configmap/going")
				}
			}).DryRun(kube.DryRunOptions{})
			must(t, err)
			live, err := client.Get(t.Context(), kube.Ref{Kind: "ConfigMap", Namespace: f.Name, Name: "going"})
			must(t, err)

			isDue.Store(true)
			err = row.write(t.Context(), client, live)
			f.wantAbsent("configmap/going")
			if _, waits := errors.AsType[*step.Pending](err); !waits {
				t.Errorf("got %v, want a wait", err)
			}
		})
	}
}
