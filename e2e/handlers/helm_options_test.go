package handlers

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
	"cfnkube/internal/local/moto"
)

// Users' reports: a value was cut at its first comma, and a secret could not be referred to.
func TestLiteralAndSecretValuesArriveIntact(t *testing.T) {
	f := newFixture(t)
	const key = "-----BEGIN KEY-----\nhunter2,a=b\\{c}\n-----END KEY-----\n"
	release, _ := f.release(echo())
	pem, login := f.makeSecret("-pem", "SecretString", key), f.makeSecret("-login", "SecretString", `{"password": "swordfish", "port": 5432}`)
	r, model := f.Resource("helm", "App"), release.With(props{
		"ValueYaml":    "twice: first\ntwice: !custom second\n",
		"Values":       props{"list[0]": "1", "typed": "true"},
		"StringValues": props{"list[1]": "1", `a\.b`: "x=true,y={z}", "typed": "true"},
		"SecretValues": props{"key": pem, "db.password": login + ":password", "db.port": login + ":port::"},
	})
	values := func() (got props) {
		must(t, json.Unmarshal([]byte(f.field("cm/echo", "{.data.values}")), &got))
		return got.With(props{"fromChart": nil, "removed": nil})
	}
	r.Create(model).Succeeds()
	equal(t, values(), props{
		"twice": "second", "list": []any{1.0, "1"}, "a.b": "x=true,y={z}", "typed": "true", "key": key, "db": map[string]any{"password": "swordfish", "port": "5432"},
	})

	_, err := world.AWS.JSON(t.Context(), "secretsmanager", "PutSecretValue", moto.Arguments{"SecretId": pem, "SecretString": "rotated"})
	must(t, err)
	r.Update(model.With(props{"UpdateToken": "2"})).Succeeds()
	equal(t, values()["key"], "rotated")
	r.Rollback().Succeeds()
	equal(t, values()["key"], key)
	r.Update(release.With(props{"SecretValues": props{"key": pem + "::AWSPREVIOUS"}})).Succeeds()
	equal(t, values(), props{"key": key})
	r.Update(release.With(props{"SecretValues": props{"key": login + ":absent"}})).Fails("InvalidRequest", "SecretValues: key", "with the key absent")
	r.Read().Succeeds()
	lacks(t, sprint(r.Transcript, f.parameters()), "hunter2", "swordfish")
}

// H10: AWSQS applied overlapping keys in random order.
func TestOverlappingKeysAlwaysGiveOneResult(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(echo())
	r := f.Resource("helm", "App")
	r.Create(release).Succeeds()
	for i := range 4 {
		r.Update(release.With(props{"Values": props{"a": "{x,y}", "a[1]": "z"}, "UpdateToken": sprint(i), "HistoryLimit": 1})).Succeeds()
		contains(t, f.field("cm/echo", "{.data.values}"), `"a":["x","z"]`)
	}
	// The limit never takes the revision that a rollback needs.
	equal(t, f.history(), "4 superseded, 5 deployed")
}

// H4, and a user's report: crds/ stayed at its first version.
func TestDefinitionsAreUpgradedOnRequestAndNeverDeleted(t *testing.T) {
	f := newFixture(t)
	release, server := f.release(map[string]string{"crds/widget.yaml": definition})
	r := f.Resource("helm", "App")
	// H7: AWSQS failed a chart that renders no object.
	r.Create(release).Succeeds()
	server.publish(map[string]string{
		"crds/widget.yaml": f.expand(strings.Replace(definition, "size:", "colour: {type: string}, size:", 1)),
		"crds/gadget.yaml": f.expand(strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(definition)),
	}, "2.0.0")
	r.Update(release.With(props{"Version": "2.0.0"})).Succeeds()
	lacks(t, f.field("crd/widgets.$N.example.com", "{.spec}"), "colour")
	r.Update(r.Properties.With(props{"UpgradeCRDs": true})).Succeeds()
	contains(t, f.field("crd/widgets.$N.example.com", "{.spec}"), "colour")
	r.Update(r.Properties.With(props{"DeleteContents": true})).Succeeds()
	r.Delete().Succeeds()
	f.wantPresent("crd/widgets.$N.example.com crd/gadgets.$N.example.com")
}

func TestUninstallDeletesContentsOnRequestAndNeedsNoOldAPI(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(map[string]string{"templates/definition.yaml": definition})
	r := f.Resource("helm", "App")
	r.Create(release.With(props{"DeleteContents": true})).Succeeds()
	f.apply(widget("theirs"))
	instance, _ := f.release(map[string]string{"templates/widget.yaml": widget("ours") + "\n---\n" + configMap("a", "")})
	user := f.Resource("helm", "User")
	user.Create(instance.With(props{"Name": "user"})).Succeeds()
	r.Delete().Succeeds()
	f.wantAbsent("crd/widgets.$N.example.com")
	user.Delete().Succeeds()
	f.wantAbsent("cm/a")
	f.wantNoTrace()
}

// H4: AWSQS skipped the upgrade of a pending release without a word.
func TestAnothersPendingRevisionIsWaitedForAndThenFailed(t *testing.T) {
	f := newFixture(t)
	chart := map[string]string{"templates/hook.yaml": "{{ if .Values.slow }}\n" + job("name: slow, annotations: {helm.sh/hook: pre-upgrade}", takes("1h"), "") + "{{ end }}"}
	release, _ := f.release(chart)
	r := f.Resource("helm", "App")
	r.Create(release).Succeeds()
	cli := f.command("helm3", "upgrade", "app", f.chartFile(chart), "--set", "slow=true", "-n", f.Name)
	must(t, cli.Start())
	eventually(t, "the CLI's revision", func() bool { return strings.Contains(f.history(), "pending-upgrade") })
	must(t, cli.Process.Kill())
	_ = cli.Wait()

	request := f.until(r, r.Request(cfn.Update, release.With(props{"Values": props{"a": 1}})), "another client is working on")
	f.Pass(15 * time.Minute)
	r.Run(request).Succeeds()
	equal(t, f.history(), "1 superseded, 2 failed, 3 deployed")
}

// H3: a failed release could not be upgraded.
func TestHopelessWaitEndsEarlyAndTheReleaseCanBeUpgraded(t *testing.T) {
	f := newFixture(t)
	server := strings.Replace(deployment("server", ""), "image: app}]", "image: app}], nodeSelector: {kubernetes.io/os: '{{ .Values.os }}'}", 1)
	release, _ := f.release(map[string]string{"templates/server.yaml": server + "  progressDeadlineSeconds: 2"})
	r := f.Resource("helm", "App")
	r.Create(release.With(props{"Values": props{"os": "plan9"}})).
		Fails("NotStabilized", "Deployment/"+f.Name+"/server: Progress deadline exceeded", "Unschedulable", "latest warning: FailedScheduling: 0/1 nodes are available")
	r.Update(release.With(props{"Values": props{"os": "linux"}})).Succeeds()
	equal(t, f.history(), "1 failed, 2 deployed")
}

func TestWaitDecidesWhatComesBeforeThePostHooks(t *testing.T) {
	for wait, want := range map[string]string{"Default": "Deployment/$N/server", "All": "Job/$N/task", "None": ""} {
		t.Run(wait, func(t *testing.T) {
			f := newFixture(t)
			release, _ := f.release(map[string]string{
				"templates/a.yaml":    deployment("server", map[bool]string{true: fails}[wait != "All"]) + "---\n" + job("name: task", takes("1h"), ""),
				"templates/hook.yaml": hook("post", "helm.sh/hook: post-install"),
			})
			r, model := f.Resource("helm", "App"), release.With(props{"Wait": wait})
			if want == "" {
				r.Create(model).Succeeds()
			} else {
				f.until(r, r.Request(cfn.Create, model), want)
			}
			equal(t, f.kubectl("get cm/post --ignore-not-found") == "", wait == "All")
			r.Delete().Succeeds()
			f.wantAbsent("jobs")
		})
	}
}

// A user's report: an Ingress was sent before its class.
func TestObjectsGoInHelmsOrder(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(map[string]string{
		"templates/a.yaml": "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}",
		"templates/b.yaml": "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $N}, spec: {controller: example.com/a}}",
	})
	equal(t, sprint(f.Resource("helm", "App").Create(release).Succeeds()["Objects"]), f.expand("[IngressClass/$N Ingress/$N/a]"))
}

func TestHelmDriftIsJudgedAgainstWhatWasApplied(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(map[string]string{
		"templates/server.yaml": strings.Replace(deployment("server", ""), "image: app", "image: app, ports: [{containerPort: 80, name: web}], resources: {limits: {cpu: 0.5}}", 1),
		"templates/random.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {key: '{{ randAlpha 20 }}'}}",
		"templates/once.yaml":   job("name: once", "", selfErases),
	})
	r, model := f.Resource("helm", "App"), release.With(props{"ExpectedState": "InSync", "Wait": "All"})
	r.Create(model).Succeeds()
	contains(t, f.list("helm"), r.Identifier["ID"].(string))
	eventually(t, "the Job to erase itself", func() bool { return f.kubectl("get jobs -o name") == "" })
	f.kubectl("scale deploy/server --replicas 2")
	equal(t, r.Read().Succeeds()["ExpectedState"], "InSync")

	f.kubectl(`patch deploy/server -p {"spec":{"template":{"spec":{"containers":[{"name":"main","ports":[{"containerPort":80,"name":"other"}]}]}}}}`)
	f.kubectl(`patch secret/random -p {"stringData":{"key":"swordfish"}}`)
	equal(t, r.Read().Succeeds()["ExpectedState"], any(f.expand("Drifted: Deployment/$N/server has changed in "+
		"spec.template.spec.containers[name=main].ports[containerPort=80,protocol=TCP].name; Secret/$N/random has changed in data")))
	r.Update(model.With(props{"UpdateToken": "2"})).Succeeds()
	equal(t, r.Read().Succeeds()["ExpectedState"], "InSync")
	equal(t, f.Jobs(), 1)
	f.run("helm3", "rollback app 2", "")
	contains(t, r.Read().Succeeds()["ExpectedState"], "the release is at revision 3, and the stack's is 2")
}

func TestReleaseIsImportedOrAdopted(t *testing.T) {
	f := newFixture(t)
	release, server := f.release(echo())
	server.publish(echo(), "1.0.0", "2.0.0")
	f.helm("install app " + f.chartFile(echo()) + " --set byHand=1")
	uid := f.field("cm/echo", "{.metadata.uid}")

	adopter := f.Resource("helm", "Adopter")
	equal(t, adopter.Create(release.With(props{"TakeOwnership": true})).Succeeds()["ChartVersion"], "1.0.0")
	f.wantField("cm/echo", "{.metadata.uid}{.data.values}", uid+`{"fromChart":1,"removed":1}`)
	importing := func(name string) *harness.Resource {
		r := f.Resource("helm", "Imported")
		r.Identifier = props{"ID": f.expand("sandbox/$N/" + name)}
		return r
	}
	importing("absent").Read().Fails("NotFound")
	importing("app").Read().Fails("InvalidRequest", "cannot be imported", adopter.Identifier["ID"].(string))
	holder := f.Resource("get", "Holder")
	holder.Create(f.query("cm/echo", "{.kind}")).Succeeds()
	adopter.Delete().Succeeds("adopted but did not install")

	r := importing("app")
	model := r.Read().Succeeds()
	equal(t, sprint(model["Chart"], model["Version"], model["Revision"], model["Objects"]), f.expand("app 1.0.0 2 [ConfigMap/$N/echo]"))
	r.Update(release).Succeeds()
	equal(t, f.history(), "1 superseded, 2 superseded, 3 deployed")
	r.Delete().Succeeds()
	holder.Delete().Succeeds()
	f.wantAbsent("cm/echo")
	f.wantNoTrace()
}

func TestAdoptedObjectsGoBackWhereTheyCameFrom(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("by-hand", ""))
	lender, gone := f.Resource("resource", "Lender"), f.Resource("resource", "Gone")
	lender.Create(f.manifest(configMap("lent", ""))).Succeeds()
	gone.Create(f.manifest(configMap("given", ""))).Succeeds()
	f.helm("install other " + f.chartFile(map[string]string{"templates/a.yaml": configMap("released", "")}))
	release, _ := f.release(map[string]string{"templates/a.yaml": strings.Join([]string{
		configMap("by-hand", "a: b"), configMap("lent", "a: b"), configMap("given", "a: b"), configMap("released", "a: b"),
	}, "\n---\n")})
	r := f.Resource("helm", "App")
	r.Create(release.With(props{"TakeOwnership": true})).Succeeds()
	gone.Delete().Succeeds()
	f.wantField("cm/by-hand cm/lent cm/given cm/released", "{.items[*].data.a}", "b b b b")

	r.Delete().Succeeds("adopted but did not create", "Handed ConfigMap/"+f.Name+"/lent back")
	f.wantAbsent("cm/given")
	f.wantOwner("cm/lent", lender)
	f.wantField("cm/by-hand cm/released", `{.items[*].metadata.annotations.meta\.helm\.sh/release-name}`, "other")
}

func TestBothCLIsListRollBackAndUninstallOurReleases(t *testing.T) {
	f := newFixture(t)
	release, _ := f.release(echo())
	for _, cli := range []string{"helm3", "helm"} {
		r := f.Resource("helm", "App")
		r.Create(release).Succeeds()
		r.Update(release.With(props{"Values": props{"second": 1}})).Succeeds()
		contains(t, f.run(cli, "list", ""), "app-1.0.0")
		equal(t, f.run(cli, "get values app -o json", ""), "{\"second\":1}\n")
		f.run(cli, "rollback app 1", "")
		lacks(t, f.field("cm/echo", "{.data}"), "second")
		f.run(cli, "uninstall app", "")
		f.wantAbsent("cm/echo")
		r.Delete().Succeeds()
		f.wantNoTrace()
	}
}

// H12: KubeConfig was part of AWSQS's identifier, so it could not change.
func TestKubeConfigMayChangeWithinOneCluster(t *testing.T) {
	f, _ := withCluster(t, nil)
	secretFor := func(name, cluster string) props {
		return props{"ClusterID": nil, "KubeConfig": f.makeSecret(name, "SecretString", string(world.EKS.Plane(cluster).Kubeconfig))}
	}
	release, _ := f.release(echo())
	r := f.Resource("helm", "App")
	r.Create(release.With(secretFor("-old", f.cluster))).Succeeds()
	equal(t, r.Update(release.With(secretFor("-new", f.cluster))).Succeeds()["ID"], r.Identifier["ID"])
	r.Update(release.With(secretFor("-other", "sandbox"))).Fails("InvalidRequest", "leads to a cluster that does not hold")
	r.Rollback().Succeeds()
	r.Delete().Succeeds()
	f.wantAbsent("cm/echo")
}
