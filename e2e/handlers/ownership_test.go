package handlers

import (
	"context"
	"regexp"
	"testing"
	"time"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
	"cfnkube/internal/local/moto"
)

const ownerPath = `{.metadata.annotations.cfnkube\.io/owner}`

func (f fixture) wantOwner(object string, r *harness.Resource) {
	f.T.Helper()
	contains(f.T, f.field(object, ownerPath), `"owner":"`+r.Identifier["CfnId"].(string))
}

// R2, R4: AWSQS took over objects that an update added, and deleted ones that it had never made.
func TestResourceNeverTouchesWhatItDoesNotOwn(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("foreign", "a: theirs"))
	r := f.Resource("resource", "App")
	r.Create(f.manifest(configMap("foreign", "a: ours"))).Fails("AlreadyExists", "ConfigMap/"+f.Name+"/foreign already exists", "TakeOwnership")
	equal(t, r.Identifier, nil)

	r.Create(f.manifest(configMap("own", ""), configMap("replaced", ""))).Succeeds()
	f.Resource("resource", "Other").Create(f.manifest(configMap("own", ""))).Fails("AlreadyExists", "belongs to "+r.Identifier["CfnId"].(string))
	f.kubectl("delete cm/replaced")
	f.apply(configMap("replaced", "a: theirs"))
	r.Update(f.manifest(configMap("own", ""), configMap("foreign", "a: ours"))).Fails("AlreadyExists")
	r.Rollback().Succeeds("Not rolled back: document 2: ConfigMap/" + f.Name + "/replaced already exists")
	r.Delete().Succeeds()
	f.wantField("cm/foreign cm/replaced", "{.items[*].data.a}", "theirs theirs")
	f.wantAbsent("cm/own")
}

// A user's report: fields of an object made by client-side apply could not be changed or removed afterwards.
func TestAdoptedObjectIsManagedButNeverDeleted(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("foreign", "changed: old, removed: old"))
	f.kubectl(`patch cm/foreign -p {"data":{"byHand":"kept"}}`)
	r := f.Resource("resource", "App")
	r.Create(f.manifest(configMap("foreign", "changed: new, removed: old")).With(props{"TakeOwnership": true})).Succeeds()
	r.Update(f.manifest(configMap("foreign", "changed: new"))).Succeeds()
	f.wantField("cm/foreign", "{.data}", `{"byHand":"kept","changed":"new"}`)
	r.Delete().Succeeds("adopted but did not create")
	f.wantField("cm/foreign", "{.data.changed}"+ownerPath, "new")
}

func TestObjectMovesBetweenResourcesWithoutBeingDeleted(t *testing.T) {
	moved, stays, other := configMap("moved", ""), configMap("stays", ""), configMap("other", "")
	// Each ending begins after the update in which the taker took the object and the giver dropped it.
	for name, ending := range map[string]func(giver, taker *harness.Resource) (owner, rest *harness.Resource){
		"it stands": func(giver, taker *harness.Resource) (_, _ *harness.Resource) { return taker, giver },
		"the giver rolls back first": func(giver, taker *harness.Resource) (_, _ *harness.Resource) {
			giver.Rollback().Succeeds()
			taker.Rollback().Succeeds()
			return giver, taker
		},
		"the taker rolls back first": func(giver, taker *harness.Resource) (_, _ *harness.Resource) {
			taker.Rollback().Succeeds("Put ConfigMap/")
			giver.Rollback().Succeeds()
			return giver, taker
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			giver, taker := f.Resource("resource", "Giver"), f.Resource("resource", "Taker")
			uid := giver.Create(f.manifest(moved, stays)).Succeeds()["Uid"].(string)
			taker.Create(f.manifest(other)).Succeeds()
			taker.Update(f.manifest(other, moved).With(take)).Succeeds()
			giver.Update(f.manifest(stays)).Succeeds()

			owner, rest := ending(giver, taker)
			f.wantField("cm/moved", "{.metadata.uid}", uid)
			f.wantOwner("cm/moved", owner)
			owner.Delete().Succeeds()
			f.wantAbsent("cm/moved")
			rest.Delete().Succeeds()
			f.wantNoTrace()
		})
	}
}

// A user's report: AWSQS demanded a Namespace property even to create a Namespace.
func TestNamespaceAndDefinitionAreKeptForOthersData(t *testing.T) {
	f := newFixture(t)
	namespace := func(suffix string) props {
		return f.manifest("{apiVersion: v1, kind: Namespace, metadata: {name: $N-" + suffix + "}}").With(props{"Namespace": nil})
	}
	r := f.Resource("resource", "App")
	r.Create(namespace("kept")).Succeeds()
	f.run("kubectl", "apply -n $N-kept -f -", claim("theirs", "ReadWriteOnce"))
	r.Delete().Succeeds(f.expand("Kept Namespace/$N-kept, because deleting it would delete PersistentVolumeClaim/$N-kept/theirs"))
	f.wantField("-n $N-kept pvc/theirs", "{.metadata.name}{.metadata.deletionTimestamp}", "theirs")
	f.wantField("ns/$N-kept", "{.status.phase}", "Active")

	r.Create(f.manifest(definition, widget("own"))).Succeeds()
	f.apply(widget("theirs"))
	r.Delete().Succeeds(f.expand("Kept CustomResourceDefinition/widgets.$N.example.com, because deleting it would delete Widget/$N/theirs"))
	f.wantField("widgets.$N.example.com", "{.items[*].metadata.name}", "theirs")

	force := props{"DeleteContents": "true", "TakeOwnership": "true"}
	r.Create(namespace("kept").With(force).With(props{"Manifest": f.expand(definition) + "---\n" + namespace("kept")["Manifest"].(string)})).Succeeds()
	r.Delete().Succeeds()
	f.wantAbsent("ns/$N-kept crd/widgets.$N.example.com")
}

func TestOwnNamespaceGoesWithItsWorkloads(t *testing.T) {
	f := newFixture(t)
	r := f.Resource("resource", "App")
	r.Create(f.manifest("{apiVersion: v1, kind: Namespace, metadata: {name: $N-own}}", deployment("web", "")).With(props{"Namespace": f.Name + "-own", "Wait": "All"})).Succeeds()
	equal(t, r.Delete().Message, "")
	f.wantAbsent("ns/$N-own")
}

// abandon runs the command that a blocked Delete offers.
func (f fixture) abandon(message string) {
	f.T.Helper()
	command := regexp.MustCompile(`aws ssm put-parameter --region us-east-1 --name (\S+) --type (\S+) --value (\S+)$`).FindStringSubmatch(message)
	if command == nil {
		f.T.Fatalf("no command in: %s", message)
	}
	_, err := world.AWS.JSON(context.Background(), "ssm", "PutParameter", moto.Arguments{"Name": command[1], "Type": command[2], "Value": command[3]})
	must(f.T, err)
}

// A user's report: deletion timed out, and nobody could tell what was left.
func TestBlockedDeleteNamesTheFinalizerAndOffersAWayOut(t *testing.T) {
	f := newFixture(t)
	held := func(name string) props {
		return f.manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", finalizers: [example.com/cleanup]}}").With(props{"TimeOut": 7})
	}
	r := f.Resource("resource", "App")
	r.Create(held("slow")).Succeeds()
	request := f.until(r, r.Request(cfn.Delete, nil), "waits for its finalizers")
	f.letGo("cm/slow")
	r.Run(request).Succeeds()

	r.Create(held("stuck")).Succeeds()
	request = f.until(r, r.Request(cfn.Delete, nil), "waits for its finalizers")
	f.Pass(7 * time.Minute)
	blocked := r.Run(request)
	blocked.Fails("NotStabilized", "after 7 min", "ConfigMap/"+f.Name+"/stuck waits for its finalizers: example.com/cleanup")
	f.abandon(blocked.Message)
	r.Delete().Succeeds("left in the cluster")
	f.wantNoTrace()
}

func TestImportedObjectIsAdoptedByTheFirstUpdate(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("settings", "a: old") + "\n---\n" + configMap("bystander", ""))
	importing := func(object string) *harness.Resource {
		r := f.Resource("resource", "Imported")
		r.Identifier = props{"ClusterName": f.cluster, "CfnId": f.expand("sandbox/$N/" + object)}
		return r
	}
	// An import makes no relay, so another resource must hold one.
	holder := f.Resource("get", "Holder")
	holder.Create(f.query("cm/settings", "{.kind}")).Succeeds()
	importing("ConfigMap:absent").Read().Fails("NotFound")
	importing("settings").Read().Fails("NotFound", "<kind>:<name>")
	r := importing("ConfigMap:settings")
	equal(t, r.Read().Succeeds()["Uid"], any(f.field("cm/settings", "{.metadata.uid}")))
	r.Delete().Fails("NotFound", "never updated")
	equal(t, f.ClusterWrites(), 0)

	r.Update(f.manifest(configMap("settings", "a: new"))).Succeeds()
	f.wantOwner("cm/settings", r)
	importing("cm:settings").Read().Fails("InvalidRequest", "cannot be imported")
	r.Update(f.manifest(configMap("settings", "a: new"), configMap("bystander", ""))).Fails("AlreadyExists")
	f.wantField("cm/settings", "{.data.a}", "new")
	r.Delete().Succeeds()
	f.wantField("cm", "{.items[*].metadata.name}", "bystander kube-root-ca.crt")
	holder.Delete().Succeeds()
	f.wantNoTrace()
}
