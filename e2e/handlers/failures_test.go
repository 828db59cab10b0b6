package handlers

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
)

// everydayFailure is a mistake, and the words that a reader of the stack event needs.
type everydayFailure struct {
	name string
	// In the manifest and the words, $X is a name of the row's own. $PASSWORD is a secret that no answer may show.
	manifest string
	words    []string
	// only names the one type that the row is for, if it is not for both.
	only string
	// guard ends the name of the row's namespace.
	guard string
	// waits is set if the fault could heal. Any other must end the operation at once.
	waits bool
}

// guards are what a platform team puts in a workload's way. The policy and the webhook go by a label.
const guards = `{apiVersion: v1, kind: Namespace, metadata: {name: $N-strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: $N-full}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team-42, namespace: $N-full}, spec: {hard: {pods: 0, services: 0}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: $N-metered}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute, namespace: $N-metered}, spec: {hard: {limits.memory: 1Gi}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $N}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: $N, name: absent}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}
    objectSelector: {matchLabels: {guard: webhook}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods, configmaps]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: owners-$N}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}
    objectSelector: {matchLabels: {guard: policy}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods, configmaps, secrets]}]
  validations:
    - expression: "false"
      messageExpression: >-
        'the label "cost-center" is missing on ' +
        (has(object.data) ? object.data.map(key, key + ' ' + string(object.data[key]))[0] : object.spec.containers[0].env[0].value)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $N}
spec: {policyName: owners-$N, validationActions: [Deny]}
`

// parts are what a row adds to a workload, as YAML that ends in a comma.
type parts struct{ metadata, spec, labels, annotations, pod, container string }

func (p parts) podSpec() string {
	return "{" + p.pod + " containers: [{" + p.container + " name: main, image: app, env: [{name: TOKEN, value: $PASSWORD}]}]}"
}

func (p parts) of(kind string) string {
	version, selector := "apps/v1", "selector: {matchLabels: {app: $X}},"
	if kind == "Job" {
		version, selector = "batch/v1", ""
		p.pod += " restartPolicy: Never,"
	}
	return "apiVersion: " + version + "\nkind: " + kind + "\nmetadata: {" + p.metadata + " name: $X}\nspec: {" + p.spec + selector +
		" template: {metadata: {labels: {" + p.labels + " app: $X}, annotations: {" + p.annotations + "}}, spec: " + p.podSpec() + "}}"
}

func coreObject(kind, metadata, rest string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata: {" + metadata + " name: $X}\n" + rest
}

func everydayFailures() []everydayFailure {
	const (
		hook      = "annotations: {helm.sh/hook: pre-install},"
		noAccount = "serviceAccountName: builder-2,"
		refused   = "its pods are refused: "
	)
	say := func(words ...string) []string { return words }
	container := func(fields string) string { return parts{container: fields + ","}.of("Deployment") }
	custom := func(spec string) string {
		return "apiVersion: $N.example.com/v1\nkind: Widget\nmetadata: {name: $X}\nspec: " + spec
	}
	return []everydayFailure{
		{name: "text for a number", manifest: parts{spec: "replicas: $PASSWORD,"}.of("Deployment"), words: say("Deployment/$N/$X", "spec.replicas must be a number")},
		{name: "fraction", manifest: parts{spec: "replicas: 1.5,"}.of("StatefulSet"), words: say("spec.replicas must be a whole number")},
		{name: "boolean for text", manifest: coreObject("ConfigMap", "", "data: {debug: true, a: $PASSWORD}"), words: say("data.debug must be a string; quote")},
		{name: "text for a list", manifest: container("args: $PASSWORD"), words: say(".args must be of type list")},
		{name: "bad quantity", manifest: container("resources: {limits: {memory: $PASSWORD}}"), words: say("containers[0].resources.limits.memory must be a quantity")},
		{name: "boolean for a port", manifest: container("livenessProbe: {tcpSocket: {port: true}}"), words: say("livenessProbe.tcpSocket.port must be a number")},
		{name: "wrong type beside a repeated port", manifest: container("ports: [{containerPort: 80}, {containerPort: 80}], stdin: $PASSWORD"), words: say(".stdin must be of type boolean")},
		{name: "wrong type in a hook", only: "helm", manifest: parts{metadata: hook, spec: "backoffLimit: $PASSWORD,"}.of("Job"), words: say("pre-install hook", "spec.backoffLimit must be a number")},
		{name: "wrong type in a custom resource", manifest: custom("{size: $PASSWORD}"), words: say("Widget/$N/$X", "spec.size must be")},
		{name: "bad quantity beside a repeated port", manifest: container("ports: [{containerPort: 80}, {containerPort: 80}], resources: {requests: {cpu: $PASSWORD}}"), words: say("resources.requests.cpu must be a quantity")},
		{name: "misspelt field", only: "resource", manifest: container("comand: [$PASSWORD]"), words: say(".comand is not a known field")},

		{name: "unknown choice", manifest: container("imagePullPolicy: $PASSWORD"), words: say(`imagePullPolicy must be one of "Always"`)},
		{name: "bad label", manifest: coreObject("ConfigMap", "labels: {a: $PASSWORD!},", ""), words: say("metadata.labels is invalid", "alphanumeric characters, -, _ or .")},
		{name: "mount without a volume", manifest: container("volumeMounts: [{name: cache-1, mountPath: /a}]"), words: say("volumeMounts[0].name", `Not found: "cache-1"`)},
		{name: "request above its limit", manifest: container("resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), words: say("resources.requests", "less than or equal to cpu limit")},
		{name: "selector of other labels", manifest: strings.Replace(parts{}.of("Deployment"), "{app: $X}", "{app: $PASSWORD}", 1), words: say("`selector` does not match template `labels`")},
		{name: "Service without ports", manifest: coreObject("Service", "annotations: {a: $PASSWORD},", "spec: {}"), words: say("spec.ports is required")},
		{name: "removed API version", manifest: strings.Replace(parts{}.of("Deployment"), "apps/v1", "apps/v1beta1", 1), words: say("does not serve the kind Deployment in apps/v1beta1"), waits: true},
		{name: "too large for etcd", only: "resource", manifest: container("args: [" + strings.Repeat("x", 2200<<10) + "]"), words: say("larger than the API server accepts")},
		{name: "bad indentation", manifest: coreObject("Secret", "", "stringData:\n  a: b\n   $PASSWORD: c"), words: say("valid YAML", "line 6")},

		{name: "plain text under data", manifest: coreObject("Secret", "", "data: { $PASSWORD: $PASSWORD!}"), words: say("Secret/$N/$X", "must be base64")},
		{name: "comma in a password", manifest: coreObject("Secret", "", "stringData: {password: abc,$PASSWORD!: x}"), words: say("a key of its data is invalid", "comma")},
		{name: "number under stringData", manifest: coreObject("Secret", "", "stringData: { $PASSWORD: 1234}"), words: say("must be a string; quote")},
		{name: "key outside stringData", only: "resource", manifest: coreObject("Secret", "", "stringData:\n$PASSWORD: a"), words: say("a top-level field", "is not a known field")},
		{name: "TLS Secret without its key", manifest: coreObject("Secret", "", "type: kubernetes.io/tls\nstringData: {tls.crt: $PASSWORD}"), words: say("data[tls.key] is required")},
		{name: "bad key in a hook's Secret", only: "helm", manifest: coreObject("Secret", hook, "stringData: { $PASSWORD!: x}"), words: say("pre-install hook", "a key of its data is invalid")},

		{name: "policy", manifest: coreObject("ConfigMap", "labels: {guard: policy},", "data: {a: $PASSWORD}"), words: say("ValidatingAdmissionPolicy owners-$N denied it", `label "cost-center" is missing`)},
		{name: "policy on a Secret", manifest: coreObject("Secret", "labels: {guard: policy},", "stringData: { $PASSWORD: a}"), words: say("owners-$N denied it", "withheld")},
		{name: "webhook", manifest: coreObject("ConfigMap", "labels: {guard: webhook},", "data: {a: $PASSWORD}"), words: say("webhook guard.example.com does not answer", "its Service does not exist"), waits: true},
		{name: "quota", guard: "-full", manifest: coreObject("Service", "annotations: {a: $PASSWORD},", "spec: {ports: [{port: 80}]}"), words: say("exceeded quota team-42", "services=0")},

		{name: "Deployment without its account", manifest: parts{pod: noAccount}.of("Deployment"), words: say(refused + "the service account builder-2 does not exist"), waits: true},
		{name: "refused past the progress deadline", manifest: parts{pod: noAccount, spec: "progressDeadlineSeconds: 2,"}.of("Deployment"), words: say("Progress deadline exceeded", refused+"the service account builder-2")},
		{name: "StatefulSet over quota", guard: "-full", manifest: parts{}.of("StatefulSet"), words: say(refused+"exceeded quota team-42", "pods=0"), waits: true},
		{name: "DaemonSet against pod security", guard: "-strict", manifest: parts{pod: "hostNetwork: true,"}.of("DaemonSet"), words: say(refused, "PodSecurity level restricted", "host namespaces", "runAsNonRoot"), waits: true},
		{name: "Job behind a dead webhook", manifest: parts{labels: "guard: webhook,"}.of("Job"), words: say(refused + "the webhook guard.example.com does not answer"), waits: true},
		{name: "Deployment against a policy", manifest: parts{labels: "guard: policy,"}.of("Deployment"), words: say(refused, "owners-$N denied it", `"cost-center"`), waits: true},
		{name: "Deployment without limits", guard: "-metered", manifest: parts{}.of("Deployment"), words: say(refused+"the quota compute", "limits.memory"), waits: true},
		{name: "absent priority class", manifest: parts{pod: "priorityClassName: gold-tier-1,"}.of("StatefulSet"), words: say(refused, "no PriorityClass with name gold-tier-1"), waits: true},
		{name: "hook Job without its account", only: "helm", manifest: parts{metadata: hook, pod: noAccount}.of("Job"), words: say("Job/$N/$X", refused+"the service account builder-2"), waits: true},
		{name: "hook Pod against pod security", only: "helm", guard: "-strict", manifest: coreObject("Pod", hook, "spec: "+parts{}.podSpec()), words: say("pre-install hook", "PodSecurity level restricted", "seccompProfile")},

		{name: "image that cannot be pulled", manifest: parts{annotations: fails}.of("Deployment"), words: say("container main is in ImagePullBackOff"), waits: true},
		{name: "absent claim", manifest: parts{pod: "volumes: [{name: a, persistentVolumeClaim: {claimName: data-2024}}],"}.of("Deployment"), words: say("Unschedulable", `persistentvolumeclaim "data-2024" not found`), waits: true},
		{name: "absent storage class", manifest: strings.Replace(claim("$X", "ReadWriteOnce"), "spec: {", "spec: {storageClassName: fast-ssd-3, ", 1), words: say("not Bound", `"fast-ssd-3" not found`), waits: true},

		{name: "required value", only: "helm", manifest: `{{ required (print "set 'password' or '.Values.auth.existingSecret', not " .Values.password) .Values.absent }}`, words: say("templates/all.yaml", "set 'password' or '.Values.auth.existingSecret'")},
		{name: "unknown function", only: "helm", manifest: "{{ toYml .Values.password }}", words: say(`function "toYml" not defined`)},
		{name: "unknown template", only: "helm", manifest: `{{ include "app.labels" .Values.password }}`, words: say(`no template "app.labels"`)},
	}
}

// The rows share their namespaces, and so need no kubectl of their own.
func TestEverydayFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	shared := newFixture(t)
	shared.run("kubectl", "create --anywhere -f -", definition+"---\n"+guards)
	shared.kubectl("wait --for condition=Established crd/widgets.$N.example.com")
	shared.kubectl("wait -n $N-full --for jsonpath={.status.used.pods}=0 quota/team-42")
	for _, guard := range []string{"policy", "webhook"} {
		probe := "{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, labels: {guard: " + guard + "}}, data: {a: b}}"
		eventually(t, "the "+guard, func() bool {
			_, err := shared.try("kubectl", "create --dry-run=server -f -", probe)
			return err != nil
		})
	}
	for _, row := range everydayFailures() {
		for _, kind := range []string{"resource", "helm"} {
			if row.only == "" || row.only == kind {
				t.Run(row.name+"/"+kind, func(t *testing.T) {
					t.Parallel()
					row.check(fixture{Stack: harness.NewStack(t, world), cluster: shared.cluster}, kind, shared.Name)
				})
			}
		}
	}
}

func (row everydayFailure) check(f fixture, kind, namespace string) {
	names := strings.NewReplacer("$N", namespace, "$X", f.Name)
	manifest := names.Replace(row.manifest)
	model := f.manifest(strings.ReplaceAll(manifest, "$PASSWORD", wordMarker))
	if kind == "helm" {
		model, _ = f.release(map[string]string{"templates/all.yaml": strings.ReplaceAll(manifest, "$PASSWORD", "{{ .Values.password }}")})
		model = model.With(props{"Name": f.Name, "StringValues": props{"password": wordMarker}})
	}
	r := f.Resource(kind, "App")
	request := r.Request(cfn.Create, model.With(props{"Namespace": namespace + row.guard, "Wait": "All"}))

	// The clock stands still until the cause is in sight, and then jumps past TimeOut.
	f.Hurry = true
	var response cfn.Response
	isMissing := func(word string) bool { return !strings.Contains(response.Message, names.Replace(word)) }
	waited := false
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); request = request.Next(response) {
		if response = r.Call(request); response.Status != cfn.InProgress {
			break
		}
		if !slices.ContainsFunc(row.words, isMissing) {
			waited = true
			f.Pass(2 * time.Hour)
		} else if response.Message != "" {
			time.Sleep(100 * time.Millisecond)
		}
	}
	f.T.Log(response.Message)
	equal(f.T, response.Status, cfn.Failed)
	for _, word := range row.words {
		contains(f.T, response.Message, names.Replace(word))
	}
	equal(f.T, waited, row.waits)
	lacks(f.T, r.Transcript, spellings(wordMarker)...)
}
