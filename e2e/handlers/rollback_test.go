package handlers

import (
	"net/http"
	"strings"
	"testing"

	"cfnkube/internal/harness"
)

// bothTypes runs a test for a Resource and for a Helm release. model turns documents into either's properties.
func bothTypes(t *testing.T, test func(f fixture, r *harness.Resource, model func(documents ...string) props)) {
	t.Parallel()
	t.Run("resource", func(t *testing.T) {
		f := newFixture(t)
		test(f, f.Resource("resource", "App"), f.manifest)
	})
	t.Run("helm", func(t *testing.T) {
		f := newFixture(t)
		test(f, f.Resource("helm", "App"), func(documents ...string) props {
			release, _ := f.release(map[string]string{"templates/all.yaml": strings.Join(documents, "\n---\n")})
			return release
		})
	})
}

func TestRollbackPassesOverWhatCannotBePutBack(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		r.Create(model(configMap("frozen", "v: one"), configMap("plain", "v: one"))).Succeeds()
		r.Update(model("{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, data: {v: two}, immutable: true}", configMap("plain", "v: two"))).Succeeds()
		r.Rollback().Succeeds("Not rolled back: ", "ConfigMap/"+f.Name+"/frozen", "is immutable")
		f.wantField("cm/frozen cm/plain", "{.items[*].data.v}", "two one")
	})
}

func TestRollbackIsNotHeldUpByFinalizers(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		held := func(name string) string {
			return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", finalizers: [example.com/cleanup]}}"
		}
		r.Create(model(held("dropped"))).Succeeds()
		f.Hurry = true
		r.Update(model(held("added"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: later}}").With(props{"TimeOut": 5})).Fails("NotStabilized", "dropped waits for its finalizers")
		r.Rollback().Succeeds("Not rolled back", "/dropped", "/added")

		// What the rollback could not prune is still the resource's to delete.
		f.Hurry = false
		f.letGo("cm/dropped cm/added")
		r.Delete().Succeeds()
		f.wantAbsent("sa/later")
	})
}

func TestRollbackOfAnUpgradeThatNeverBeganLeavesAManualRevision(t *testing.T) {
	f := newFixture(t)
	release, server := f.release(echo())
	r := f.Resource("helm", "App")
	r.Create(release).Succeeds()
	f.helm("rollback app 1")
	server.content.Clear()
	r.Update(release.With(props{"Version": "2.0.0"})).Fails("InvalidRequest", "404")
	r.Rollback().Succeeds()
	equal(t, f.history(), "1 superseded, 2 deployed")

	f.helm("uninstall app")
	r.Update(release.With(props{"Version": "2.0.0"})).Fails("InvalidRequest", "404")
	r.Rollback().Succeeds()
}

func TestDeleteHookThatNeverStartsDoesNotBlockAFailedInstall(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(map[string]string{
		"templates/check.yaml": job("name: check, annotations: {helm.sh/hook: pre-install}", fails, ""),
		"templates/tidy.yaml":  job("name: tidy, annotations: {helm.sh/hook: pre-delete}", takes("1h"), ""),
	})
	r := f.Resource("helm", "App")
	r.Create(release).Fails("GeneralServiceException")
	f.Hurry = true
	r.Delete().Succeeds("Went on past a hook", "/tidy")
	f.wantAbsent("jobs")
}

func TestHookReplacesOnlyItsOwnReleasesLeftovers(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(map[string]string{"templates/hook.yaml": hook("fixed", "helm.sh/hook: pre-install")})
	first, second := f.Resource("helm", "First"), f.Resource("helm", "Second")
	first.Create(release).Succeeds()
	uid := f.field("cm/fixed", "{.metadata.uid}")
	second.Create(release.With(props{"Name": "other"})).Fails("AlreadyExists", "ConfigMap/"+f.Name+"/fixed")
	second.Delete().Succeeds()
	f.wantField("cm/fixed", "{.metadata.uid}", uid)
	first.Delete().Succeeds()
	first.Create(release).Succeeds()
}

func TestDeleteSaysSoWhenItsRecordHasGone(t *testing.T) {
	f := newFixture(t)
	r := f.Resource("resource", "App")
	r.Create(f.manifest(configMap("a", ""))).Succeeds()
	f.kubectl("delete secrets --all")
	f.kubectl("annotate cm/a cfnkube.io/owner-")
	r.Delete().Succeeds("record is no longer in the cluster")
	f.wantPresent("cm/a")
}

func TestClusterRollbackOpensNothingAndNeedsNoAccess(t *testing.T) {
	choosesItsRoute(t)
	f, cluster := withCluster(t, nil)
	must(t, harness.SetPublic(world.AWS, f.cluster, false))
	f.Hurry = true
	cluster.Update(cluster.Properties.With(props{"ResourcesVpcConfig": network(false), "KubernetesApiAccess": admins("a"), "LambdaRoleName": "absent"})).
		Fails("InvalidRequest", "needs the role absent")
	f.Hurry = false
	cluster.Rollback().Succeeds()
	contains(t, f.aws("eks", http.MethodGet, "/clusters/"+f.cluster, nil), `"endpointPublicAccess":false`)
	equal(t, len(f.relaysIn(f.described("clusterSecurityGroupId"))), 0)

	f.Hurry = true
	cluster.Update(cluster.Properties.With(props{"LambdaRoleName": "absent"})).Succeeds()
	cluster.Update(cluster.Properties.With(props{"KubernetesApiAccess": admins("a")})).Fails("InvalidRequest", "needs the role absent")
	cluster.Rollback().Succeeds("Not rolled back: the relay")
}
