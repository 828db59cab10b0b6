package handlers

import (
	"strings"
	"testing"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
)

const uidPath = "{.metadata.uid}{.metadata.deletionTimestamp}"

// Nothing uses these claims, so none binds.
var noWait = props{"Wait": "None"}

func volume(name string) string { return claim(name, "ReadWriteOnce") }

// database is a StatefulSet with one claim for each replica, named data-db-<ordinal>.
func database(replicas, policy, more string) string {
	return `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: ` + replicas + `
  persistentVolumeClaimRetentionPolicy: {` + policy + `}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  ` + more
}

func (f fixture) awaitField(object, path, want string) {
	f.T.Helper()
	eventually(f.T, object+" to have "+want, func() bool {
		got, _ := f.try("kubectl", "get "+object+" -o 'jsonpath="+path+"'", "")
		return got == want
	})
}

// awaitNextSecond makes sure that what is created next counts as younger than the object.
func (f fixture) awaitNextSecond(object string) {
	f.T.Helper()
	created := f.field(object, "{.metadata.creationTimestamp}")
	eventually(f.T, "the next second", func() bool {
		return f.kubectl("create configmap clock --dry-run=server -o 'jsonpath={.metadata.creationTimestamp}'") > created
	})
}

// own gives an object an owner, as an operator would.
func (f fixture) own(dependent, owner string) {
	f.T.Helper()
	reference := f.field(owner, `{"{"}"apiVersion":"{.apiVersion}","kind":"{.kind}","name":"{.metadata.name}","uid":"{.metadata.uid}"{"}"}`)
	f.kubectl("patch " + dependent + ` --type merge -p {"metadata":{"ownerReferences":[` + reference + `]}}`)
}

func TestDroppedClaimStaysUntilDelete(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		r.Create(model(volume("data"), configMap("a", "")).With(noWait)).Succeeds()
		uid := f.field("pvc/data", uidPath)
		r.Update(model(volume("added")).With(noWait)).Succeeds("Kept PersistentVolumeClaim/" + f.Name + "/data")
		contains(f.T, r.Read().Succeeds()["Notes"], "/data, which may hold data")

		// The claim that the update added was not there before it, and would be in the way of a corrected one.
		r.Rollback().Succeeds()
		f.wantField("pvc/data", uidPath, uid)
		f.wantAbsent("pvc/added")
		equal(f.T, r.Read().Succeeds()["Notes"], "")

		r.Update(model(configMap("a", ""))).Succeeds()
		r.Update(model(configMap("b", ""))).Succeeds("/data")
		r.Rollback().Succeeds("/data")
		f.wantField("pvc/data", uidPath, uid)
		r.Delete().Succeeds()
		f.wantAbsent("pvc")
		f.wantNoTrace()
	})
}

func TestDeleteContentsAloneRemovesAKeptClaim(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		r.Create(model(volume("data"), configMap("a", "")).With(noWait)).Succeeds()
		r.Update(model(configMap("a", ""))).Succeeds()
		equal(f.T, r.Update(r.Properties.With(props{"DeleteContents": true})).Succeeds()["Notes"], "")
		f.wantAbsent("pvc")
	})
}

func TestStatefulSetsClaimsOutliveItsPruning(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		const owners = "{.metadata.ownerReferences[*].kind}"
		r.Create(model(database("1", "whenDeleted: Delete", ""))).Succeeds()
		f.awaitField("pvc/data-db-0", owners, "StatefulSet")
		uid := f.field("pvc/data-db-0", uidPath)

		r.Update(model(configMap("a", ""))).Succeeds("Kept PersistentVolumeClaim/" + f.Name + "/data-db-0")
		eventually(f.T, "the garbage collector", func() bool { return f.kubectl("get pods -o name") == "" })
		r.Rollback().Succeeds()
		f.wantField("pvc/data-db-0", uidPath+owners+ownerPath, uid+"StatefulSet")

		// The claim is the StatefulSet's again, so this update must not take it for one that was dropped.
		r.Update(r.Properties.With(props{"DeleteContents": true})).Succeeds()
		r.Update(model(configMap("a", ""))).Succeeds()
		f.wantField("pvc/data-db-0", uidPath, uid)
		r.Delete().Succeeds()
		f.wantAbsent("pvc")
	})
}

func TestRecreatedStatefulSetKeepsItsClaims(t *testing.T) {
	f := newFixture(t)
	r, recreate := f.Resource("resource", "App"), props{"RecreateOnImmutable": true, "Wait": "All"}
	r.Create(f.manifest(database("1", "whenDeleted: Delete", "serviceName: one")).With(recreate)).Succeeds()
	uid := f.field("pvc/data-db-0", uidPath)
	r.Update(f.manifest(database("1", "whenDeleted: Delete", "serviceName: two")).With(recreate)).Succeeds()
	f.wantField("pvc/data-db-0", uidPath+"{.metadata.ownerReferences[*].uid}", uid+f.field("sts/db", uidPath))
}

func TestScalingDownMayNotDeleteClaims(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		replicas := func(count string) props { return model(database(count, "whenScaled: Delete", "")).With(noWait) }
		r.Create(replicas("2")).Succeeds()
		r.Update(replicas("1")).Fails("InvalidRequest", "whenScaled: Delete", "DeleteContents")
		r.Rollback().Succeeds()
		r.Update(replicas("3")).Succeeds()
		r.Rollback().Succeeds()
		f.wantField("sts/db", "{.spec.replicas}", "2")
		r.Update(replicas("1").With(props{"DeleteContents": true})).Succeeds()
	})
}

func TestOperatorsClaimIsDetachedAndItsOtherDependentsAreAwaited(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		f.apply(definition)
		r.Create(model(widget("db"), widget("pool"), configMap("a", ""))).Succeeds()
		f.apply(volume("data") + "\n---\n" + configMap("middle", "") + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: node, finalizers: [example.com/drain]}}")
		f.own("cm/middle", "widgets.$N.example.com/db")
		f.own("pvc/data", "cm/middle")
		f.own("cm/node", "widgets.$N.example.com/pool")
		uid := f.field("pvc/data", uidPath)

		r.Update(model(widget("pool"), configMap("a", ""))).Succeeds("Kept PersistentVolumeClaim/" + f.Name + "/data")
		f.wantAbsent("cm/middle")
		f.wantField("pvc/data", uidPath, uid)

		request := f.until(r, r.Request(cfn.Delete, nil), "waiting for ConfigMap/$N/node, a dependent of Widget/pool")
		f.wantPresent("cm/a")
		f.letGo("cm/node")
		r.Run(request).Succeeds()
		f.wantAbsent("cm/a cm/node pvc/data")
	})
}

func TestNamespaceIsKeptForAnyKindAndCanBeUsedAgain(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		withNamespace := model("{apiVersion: v1, kind: Namespace, metadata: {name: $N-own}}")
		r.Create(withNamespace).Succeeds()
		f.kubectl("create role theirs -n $N-own --verb get --resource pods")
		r.Delete().Succeeds(f.expand("would delete Role/$N-own/theirs too"))

		f.kubectl("delete role theirs -n $N-own")
		later := f.Resource("resource", "Later")
		again := f.manifest("{apiVersion: v1, kind: Namespace, metadata: {name: $N-own}}")
		later.CreateUncommitted(again).Succeeds()
		later.Delete().Succeeds("back as it was found")
		later.Create(again).Succeeds()
		later.Delete().Succeeds()
		f.wantAbsent("ns/$N-own")
	})
}

func TestResourcePolicyIsReadAsHelmReadsIt(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		all := model(hook("spelt", `helm.sh/resource-policy: " KEEP "`), hook("stripped", "helm.sh/resource-policy: keep"), configMap("live", ""), configMap("plain", ""))
		r.Create(all).Succeeds()
		f.kubectl("annotate cm/stripped helm.sh/resource-policy-")
		f.kubectl("annotate cm/live helm.sh/resource-policy=keep")
		r.Update(model(configMap("other", ""))).Succeeds("/spelt for its resource policy", "/stripped", "/live")
		r.Delete().Succeeds()
		f.wantField("cm", "{.items[*].metadata.name}", "kube-root-ca.crt live spelt stripped")
		r.Create(all).Succeeds()
	})
}

func TestHookThatIsAClaimIsNotMadeAnew(t *testing.T) {
	f := newFixture(t)
	hookClaim := strings.Replace(volume("data"), "name: data", `name: data, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`, 1)
	release, _ := f.release(map[string]string{"templates/hook.yaml": hookClaim})
	r := f.Resource("helm", "App")
	r.Create(release).Succeeds()
	uid := f.field("pvc/data", uidPath)
	r.Update(release.With(props{"UpdateToken": "2"})).Succeeds()
	f.wantField("pvc/data", uidPath, uid)
}

func TestRollbackDoesNotShrinkWhatTheUpdateRefusedToShrink(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		one := func(note string) props {
			return model(database("1", "whenScaled: Delete", ""), configMap("a", "v: "+note)).With(noWait)
		}
		r.Create(one("first")).Succeeds()
		r.Update(one("second")).Succeeds()
		f.kubectl("scale sts/db --replicas 2")
		r.Update(one("third")).Fails("InvalidRequest", "whenScaled: Delete")
		r.Rollback().Succeeds("Not rolled back")
		f.wantField("sts/db", "{.spec.replicas}", "2")
	})
}

func TestDetachedClaimFollowsItsStatefulSetToAnotherResource(t *testing.T) {
	bothTypes(t, func(f fixture, giver *harness.Resource, model func(...string) props) {
		set := database("1", "whenDeleted: Delete", "")
		giver.Create(model(set)).Succeeds()
		f.awaitField("pvc/data-db-0", "{.metadata.ownerReferences[*].kind}", "StatefulSet")
		uid := f.field("pvc/data-db-0", uidPath)
		giver.Update(model(configMap("a", ""))).Succeeds()
		f.Resource("resource", "Taker").Create(f.manifest(set)).Succeeds()
		giver.Delete().Succeeds()
		f.wantField("pvc/data-db-0", uidPath+ownerPath, uid)
	})
}

func TestUndoneCreateLeavesTheClaimsThatItPickedUp(t *testing.T) {
	bothTypes(t, func(f fixture, r *harness.Resource, model func(...string) props) {
		f.apply(volume("data-db-0"))
		uid := f.field("pvc/data-db-0", uidPath)
		f.awaitNextSecond("pvc/data-db-0")
		r.CreateUncommitted(model(database("2", "whenDeleted: Delete", "")).With(props{"Wait": "All"})).Succeeds()
		r.Delete().Succeeds("Detached PersistentVolumeClaim/" + f.Name + "/data-db-0")
		f.awaitField("pvc", "{.items[*].metadata.uid}{.items[*].metadata.deletionTimestamp}", uid)
	})
}

func TestHookThatOwnsAClaimLeavesIt(t *testing.T) {
	f := newFixture(t)
	set := strings.Replace(database("1", "whenDeleted: Delete", ""), "name: db}", `name: db, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}`, 1)
	release, _ := f.release(map[string]string{"templates/hook.yaml": set})
	r := f.Resource("helm", "App")
	r.Create(release).Succeeds()
	f.awaitField("pvc/data-db-0", "{.metadata.ownerReferences[*].kind}", "StatefulSet")
	uid := f.field("pvc/data-db-0", uidPath)
	r.Update(release.With(props{"UpdateToken": "2"})).Succeeds()
	f.wantField("pvc/data-db-0", uidPath+"{.metadata.ownerReferences[*].uid}", uid+f.field("sts/db", uidPath))
}
