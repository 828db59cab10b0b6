package handlers

import (
	"strings"
	"testing"
	"time"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
)

// held is an object that stays until letGo.
func held(kind, name string) string {
	return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + ", finalizers: [example.com/hold]}}"
}

func (f fixture) letGo(objects string) {
	f.T.Helper()
	f.kubectl("patch " + objects + ` --type merge -p '{"metadata":{"finalizers":null}}'`)
}

// wantFreshBackOff lets an operation wait long for one thing, and then checks its first wait for the next.
func (f fixture) wantFreshBackOff(r *harness.Resource, request cfn.Request, first string, endFirst func(), next string) {
	f.T.Helper()
	request = f.until(r, request, first)
	f.Pass(10 * time.Minute)
	f.Hurry = true
	response := r.Call(request)
	contains(f.T, response.Message, f.expand(first))
	equal(f.T, response.CallbackDelay, 15)

	endFirst()
	eventually(f.T, next, func() bool {
		request = request.Next(response)
		response = r.Call(request)
		return strings.Contains(response.Message, f.expand(next))
	})
	equal(f.T, response.CallbackDelay, 1)
}

func TestALongWaitDoesNotSlowTheNext(t *testing.T) {
	t.Parallel()
	// In the order of application.
	objects := []string{held("ServiceAccount", "early"), held("ConfigMap", "late")}

	t.Run("hooks", func(t *testing.T) {
		f := newFixture(t)
		release, _ := f.release(map[string]string{
			"templates/a.yaml": job("name: a, annotations: {helm.sh/hook: pre-install}", "", "suspend: true"),
			"templates/b.yaml": job("name: b, annotations: {helm.sh/hook: pre-install}", "", "suspend: true"),
		})
		r := f.Resource("helm", "App")
		resume := func() { f.kubectl(`patch job/a --type merge -p '{"spec":{"suspend":false}}'`) }
		f.wantFreshBackOff(r, r.Request(cfn.Create, release), "Job/$N/a", resume, "Job/$N/b")
	})
	t.Run("the stages of a removal", func(t *testing.T) {
		f := newFixture(t)
		r := f.Resource("resource", "App")
		r.Create(f.manifest(objects...)).Succeeds()
		f.wantFreshBackOff(r, r.Request(cfn.Delete, nil), "ConfigMap/$N/late", func() { f.letGo("configmap/late") }, "ServiceAccount/$N/early")
	})
	t.Run("objects that must go before they are applied", func(t *testing.T) {
		f := newFixture(t)
		f.apply(strings.Join(objects, "\n---\n"))
		f.kubectl("delete --wait=false serviceaccount/early configmap/late")
		r := f.Resource("resource", "App")
		request := r.Request(cfn.Create, f.manifest(objects...))
		f.wantFreshBackOff(r, request, "ServiceAccount/$N/early", func() { f.letGo("serviceaccount/early") }, "ConfigMap/$N/late")
	})
}
