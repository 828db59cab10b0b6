package handlers

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cfnkube/internal/harness"
)

// Each way by which the first objects get into the cluster. All but the first two are then taken over.
var origins = []struct{ name, handler, program string }{
	{"Resource", "resource", ""},
	{"Helm", "helm", ""},
	{"Resource after kubectl", "resource", "kubectl"},
	{"Helm after Helm 3", "helm", "helm3"},
	{"Helm after Helm 4", "helm", "helm"},
}

// Applying one set of objects and then another must give what creating the second gives.
func TestUpdatesGiveWhatACreateGives(t *testing.T) {
	cluster, _ := withCluster(t, props{"KubernetesApiAccess": everyType})
	cluster.apply(gadgetDefinition)
	cluster.kubectl("wait --for condition=Established crd/gadgets.example.com")
	seeds := uint64(10)
	if os.Getenv("CFNKUBE_SOAK") != "" {
		seeds = 150
	}
	for seed := range seeds {
		origin := origins[int(seed)%len(origins)]
		t.Run(fmt.Sprintf("seed %d, %s", seed, origin.name), func(t *testing.T) {
			t.Parallel()
			f := cluster.another(t)
			random := author{rand.New(rand.NewPCG(seed, 0))}
			first, second := random.objects(), random.objects()
			if origin.program == "helm" {
				first = f.onlyThoseThatApply(first)
			}
			r, models := f.Resource(origin.handler, "App"), f.modelsOf(origin.handler, first, second)
			switch origin.program {
			case "":
				r.Create(models[0]).Succeeds()
			case "kubectl":
				f.run("kubectl", "create --save-config -f -", manifestOf(first))
				r.Create(models[0].With(take)).Succeeds()
			default:
				f.run(origin.program, "install app "+f.chartFile(chartOf(first, second))+" --set which=first", "")
			}
			f.addForeignFields(first)

			// A release is taken over and changed in one step, so that the CLI's fields meet the change itself.
			if r.Identifier == nil {
				r.Create(models[1].With(take)).Succeeds()
			} else {
				r.Update(models[1]).Succeeds()
			}
			equal(t, r.Read().Succeeds()["ExpectedState"], "InSync")

			fresh := cluster.another(t)
			fresh.run("kubectl", "create -f -", manifestOf(second))
			fresh.addForeignFields(first)
			got, want := f.comparable(second), fresh.comparable(second)
			contains(t, got, "foreign")
			equal(t, got, want)
			// The cluster has few node ports.
			f.run("kubectl", "patch svc/it --type merge --patch-file /dev/stdin", `{"spec": {"type": "ClusterIP"}}`)
		})
	}
}

// another returns a new stack and namespace in the fixture's cluster.
func (f fixture) another(t *testing.T) fixture {
	other := fixture{Stack: harness.NewStack(t, world), cluster: f.cluster}
	other.kubectl("create namespace $N")
	return other
}

// onlyThoseThatApply leaves out the objects that Helm 4 cannot install.
func (f fixture) onlyThoseThatApply(objects []tree) []tree {
	apply := f.command("kubectl", "apply", "--server-side", "--dry-run=server", "-o", "name", "-n", f.Name, "-f", "-")
	apply.Stdin = strings.NewReader(manifestOf(objects))
	accepted, _ := apply.Output()
	return slices.DeleteFunc(objects, func(object tree) bool {
		return !regexp.MustCompile(`(?im)^` + object["kind"].(string) + `[./]`).Match(accepted)
	})
}

func chartOf(first, second []tree) map[string]string {
	return map[string]string{"first": manifestOf(first), "second": manifestOf(second), "templates/all.yaml": "{{ .Files.Get .Values.which }}"}
}

func (f fixture) modelsOf(handler string, first, second []tree) [2]props {
	common := noWait.With(props{"ExpectedState": "InSync"})
	if handler == "resource" {
		return [2]props{common.With(f.manifest(manifestOf(first))), common.With(f.manifest(manifestOf(second)))}
	}
	release, _ := f.release(chartOf(first, second))
	release = release.With(common)
	return [2]props{release.With(props{"Values": props{"which": "first"}}), release.With(props{"Values": props{"which": "second"}})}
}

// addForeignFields has another manager put something into maps and keyed lists of the objects.
func (f fixture) addForeignFields(objects []tree) {
	pod := tree{"template": tree{"spec": tree{"containers": []any{tree{"name": "main", "env": []any{tree{"name": "foreign"}}}}}}}
	content := map[string]tree{
		"Deployment": {"spec": pod}, "DaemonSet": {"spec": pod},
		"ConfigMap": {"data": tree{"foreign": "x"}}, "Secret": {"data": tree{"foreign": "AAEC"}},
		"ServiceAccount": {"secrets": []any{tree{"name": "foreign"}}},
		"Gadget":         {"spec": tree{"keyed": []any{tree{"name": "foreign"}}, "set": []any{"foreign"}}},
	}
	var patches []tree
	for _, object := range objects {
		patch := tree{"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": tree{"name": "it", "labels": tree{"foreign": "x"}}}
		patches = append(patches, props(patch).With(content[object["kind"].(string)]))
	}
	f.run("kubectl", "apply --server-side --force-conflicts --field-manager another -f -", manifestOf(patches))
}

// These say who has applied an object, or are the server's to assign.
var notDeclared = regexp.MustCompile(`^(namespace|meta.helm.sh/.*|app.kubernetes.io/managed-by|deprecated.daemonset.template.generation)$`)

func (f fixture) comparable(objects []tree) any {
	var live any
	must(f.T, json.Unmarshal([]byte(f.run("kubectl", "get -o json -f -", manifestOf(objects))), &live))
	return essential(withoutAssigned(live))
}

// withoutAssigned also moves another manager's list items to the end, as their place is not ours to say.
func withoutAssigned(node any) any {
	switch node := node.(type) {
	case tree:
		for key, child := range node {
			// A StatefulSet gets a partition of 0 only if it is created without a type of update.
			isNoPartition := key == "rollingUpdate" && fmt.Sprint(child) == "map[partition:0]"
			withoutAssigned(child)
			if notDeclared.MatchString(key) || isNoPartition || key == "labels" && fmt.Sprint(child) == "map[]" {
				delete(node, key)
			}
		}
	case []any:
		rank := func(item any) int {
			if members, _ := item.(tree); members["name"] == "foreign" || item == "foreign" {
				return 1
			}
			return 0
		}
		slices.SortStableFunc(node, func(a, b any) int { return rank(a) - rank(b) })
		for _, item := range node {
			withoutAssigned(item)
		}
	}
	return node
}
