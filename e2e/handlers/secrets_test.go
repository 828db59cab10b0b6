package handlers

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"cfnkube/internal/cfn"
	"cfnkube/internal/harness"
	"cfnkube/internal/local/moto"
)

// One marker reads like a word, so that nothing can tell it from prose. The other changes when it is escaped.
const (
	wordMarker    = "plantedpassphrase"
	awkwardMarker = `Xq7"Zk3<&>é\Vb9 Wm5`
)

// spellings are the parts of a secret that would show in plain text, in JSON, and in base64 at any offset.
func spellings(secret string) []string {
	escaped, _ := json.Marshal(secret)
	all := []string{secret, string(escaped[1 : len(escaped)-1]), strings.Trim(fmt.Sprintf("%q", secret), `"`), secret[:7], secret[len(secret)-7:]}
	for offset := range 3 {
		rest := []byte(secret)[offset:]
		all = append(all, base64.StdEncoding.EncodeToString(rest[:len(rest)/3*3]))
	}
	return all
}

// sweep gathers all that the handlers show to CloudFormation, to the logs and to SSM.
type sweep struct {
	fixture
	seen    bytes.Buffer
	secrets []string
}

// plant runs the cases with each marker, through the packages and in process. Only the first has a standard
// error of its own, and only the second shows every write to SSM.
func plant(t *testing.T, cases func(s *sweep, marker, quoted string)) {
	t.Parallel()
	for _, packaged := range []bool{false, true} {
		for _, marker := range []string{wordMarker, awkwardMarker} {
			t.Run(fmt.Sprint(packaged, "-", marker[:2]), func(t *testing.T) {
				s := &sweep{fixture: newFixture(t), secrets: []string{marker}}
				s.Logs, s.Hurry = true, !packaged
				if s.BeforeWrite = s.noteParameter; packaged {
					s.UsePackages()
				}
				quoted, _ := json.Marshal(marker)
				cases(s, marker, string(quoted))
				s.search()
			})
		}
	}
}

func (s *sweep) noteParameter(request *http.Request) {
	if strings.HasPrefix(request.Header.Get("X-Amz-Target"), "AmazonSSM.") {
		body, _ := io.ReadAll(io.TeeReader(request.Body, &s.seen))
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
}

func (s *sweep) keep(r *harness.Resource) {
	r.Read()
	fmt.Fprintln(&s.seen, s.parameters(), r.Identifier)
	r.Delete()
	s.seen.WriteString(r.Transcript)
}

// refused creates a resource that must fail, for the reason that the phrase names.
func (s *sweep) refused(name string, model props, phrase string) {
	s.T.Helper()
	r := s.Resource(name, "App")
	outcome := r.Create(model)
	contains(s.T, sprint(outcome.Status, outcome.Message), "FAILED")
	contains(s.T, outcome.Message, phrase)
	s.keep(r)
}

func (s *sweep) search() {
	for _, registered := range world.Types {
		request := registered.Request(cfn.Create, "")
		logged, _ := world.AWS.JSON(s.T.Context(), "logs", "FilterLogEvents", moto.Arguments{"logGroupName": request.Data.LogGroupName})
		printed, _ := os.ReadFile(registered.Function.Log)
		fmt.Fprintln(&s.seen, logged, string(printed))
		s.secrets = append(s.secrets, request.Data.CallerCredentials.SecretAccessKey, request.Data.CallerCredentials.SessionToken)
	}
	// The search proves something only if the logs, the contexts and the parameters are in it.
	for _, source := range []string{"CREATE App, handler", `"callbackContext"`, s.cluster + "/" + s.Name} {
		contains(s.T, s.seen.String(), source)
	}
	leaks := []string{"k8s-aws-v1."}
	for _, secret := range s.secrets {
		leaks = append(leaks, spellings(secret)...)
	}
	for line := range strings.Lines(s.seen.String()) {
		if i := slices.IndexFunc(leaks, func(leak string) bool { return strings.Contains(line, leak) }); i >= 0 {
			at := strings.Index(line, leaks[i])
			s.T.Errorf("%q is in: %s", leaks[i], line[max(at-200, 0):min(at+100, len(line))])
		}
	}
}

func secret(more string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: login}, " + more + "}"
}

// echoPolicy is an admission policy that refuses objects named echoed, and quotes their data.
const echoPolicy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $N}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps, secrets], resourceNames: [echoed]}]
  validations: [{expression: "false", messageExpression: "'refused ' + string(object.data.a)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $N}
spec: {policyName: $N, validationActions: [Deny]}
`

func TestResourceLeaksNoSecret(t *testing.T) {
	plant(t, func(s *sweep, marker, quoted string) {
		s.apply(echoPolicy)
		eventually(s.T, "the policy", func() bool {
			_, err := s.try("kubectl", "create configmap echoed --from-literal a=b --dry-run=server", "")
			return err != nil
		})
		container := func(fields string) string {
			return strings.Replace(job("name: once", "", ""), "image: task", "image: task, "+fields, 1)
		}
		for manifest, phrase := range map[string]string{
			secret("data: {a: " + quoted + "}"):         "base64",
			secret("stringData: {a: [" + quoted + "]}"): "must be a string",
			secret("stringData: {" + quoted + ": 1}"):   "must be a string",
			secret("data: {" + quoted + ": 1}"):         "must be a string",
			secret(quoted + ": a"):                      "not a known field",
			secret("stringData: " + quoted):             "stringData",
			secret("type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: " + quoted + "}"): "dockerconfigjson",
			strings.Replace(secret("stringData: {a: "+quoted+"}"), "login", "echoed", 1):                    "denied it",
			configMap("echoed", "a: "+quoted):                                         "denied it",
			"kind: Secret\nstringData:\n  a: *" + marker:                              "not valid YAML",
			"kind: Secret\nstringData:\n  a: !!int " + marker:                         "not valid YAML",
			"kind: Secret\n--- " + marker:                                             "not valid YAML",
			container("imagePullPolicy: " + quoted):                                   "imagePullPolicy",
			container("ports: [{containerPort: " + quoted + "}]"):                     "containerPort",
			container("resources: {limits: {cpu: " + quoted + "}}"):                   "Job/",
			container("env: [{name: A, value: " + quoted + ", valueFrom: {}}]"):       "valueFrom",
			container("env: [{name: A, value: " + quoted + "}, {name: A, value: 1}]"): "env[1].value must be a string",
		} {
			s.refused("resource", s.manifest(manifest), phrase)
		}
		from, server := s.manifest().With(props{"Manifest": nil}), s.serve()
		s.refused("resource", from.With(props{"Url": strings.Replace(server.URL, "//", "//user:"+wordMarker+"@", 1) + "/" + wordMarker + "?key=" + wordMarker}), "404")
		s.refused("resource", from.With(props{"Url": "https://user:" + marker + "@ /"}), "Url")
		s.refused("resource", from.With(props{"Url": server.put("/text", marker)}), "document 1")
		s.refused("resource", from.With(props{"Manifest": props{"password": marker}}), "Manifest must be text")
		s.secrets = append(s.secrets, wordMarker)

		r, sealed := s.Resource("resource", "App"), secret("immutable: true, stringData: {a: "+quoted+"}")
		working := s.manifest(sealed, configMap("settings", "a: "+quoted), container("env: [{name: A, value: "+quoted+"}]")).With(props{"ExpectedState": "InSync"})
		r.Create(working).Succeeds()
		for _, changed := range []props{s.manifest(secret("immutable: true, stringData: {a: other}")), s.manifest(container("args: [" + quoted + "]"))} {
			r.Update(changed).Fails("InvalidRequest", "immutable")
			r.Rollback().Succeeds()
		}
		s.run("kubectl", "patch cm/settings --patch-file /dev/stdin", `{"data": {"a": `+quoted[:len(quoted)-1]+`2"}}`)
		contains(s.T, r.Read().Succeeds()["ExpectedState"], "data.a")
		patch := s.Resource("resource", "Patch")
		patch.Create(s.manifest(configMap("settings", "a: other")).With(props{"Mode": "Patch"})).Succeeds()
		s.keep(patch)
		s.keep(r)
		if s.Hurry {
			s.refused("resource", s.manifest(secret("stringData: {a: "+quoted+"}")).With(props{"TimeOut": 1, "WaitFor": []string{"jsonpath={.data.a}=other"}}), "timed out")
		}
	})
}

func TestHelmLeaksNoSecret(t *testing.T) {
	plant(t, func(s *sweep, marker, quoted string) {
		release, server := s.release(map[string]string{
			"values.schema.json": `{"properties": {"short": {"maxLength": 2}, "choice": {"enum": ["a"]}, "form": {"pattern": "^a$"}}}`,
			"values.yaml":        "nested: {map: {a: b}}",
			"templates/login.yaml": `{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}
{{ $made := dig "data" "made" (randAlphaNum 16 | b64enc) $old }}
{{ $all := print .Values.password " " (b64enc .Values.password) " " $made " " (b64dec $made) }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {made: {{ $made }}, given: {{ b64enc .Values.password }}}
---
{{ if eq .Values.fault "fail" }}{{ fail $all }}{{ end }}
{{ if eq .Values.fault "call" }}{{ semver $all }}{{ regexMatch $all 1 }}{{ end }}
{{ if eq .Values.fault "range" }}{{ range $all }}{{ end }}{{ end }}
{{ if eq .Values.fault "tpl" }}{{ tpl (print "{{ " $all " }}") . }}{{ end }}
{{ if eq .Values.fault "yaml" }}a: *{{ b64dec $made }} {{ $all }}{{ end }}
{{ if eq .Values.fault "label" }}{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"a": {{ toJson $all }} } } }{{ end }}
{{ if eq .Values.fault "type" }}{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "immutable": {{ toJson $all }} }{{ end }}
{{ if eq .Values.fault "hook" }}{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "annotations": {"helm.sh/hook": "pre-upgrade"} }, "data": {"a": {{ toJson $all }} } }{{ end }}
`,
		})
		failing := release.With(props{"Values": props{"fault": "fail"}})
		for _, given := range []props{
			{"ValueYaml": "password: " + quoted}, {"StringValues": props{"password": marker}}, {"Values": props{"fault": "fail", "password": marker}},
			{"SecretValues": props{"password": s.makeSecret("password", "SecretString", marker)}}, {"ValueOverrideURL": s.putObject("values.yaml", "password: "+quoted)},
		} {
			s.refused("helm", failing.With(given), "the chart fails at")
		}
		for phrase, given := range map[string]props{
			"short":          {"StringValues": props{"short": marker, "choice": marker, "form": marker}},
			"not a YAML map": {"ValueYaml": marker},
			"ValueYaml":      {"ValueYaml": "a: *" + marker},
			"--set":          {"Values": props{"a": "x," + marker}},
			"JSON object":    {"SecretValues": props{"a": s.makeSecret("text", "SecretString", marker) + ":key"}},
			"404":            {"Repository": server.URL + "/absent?key=" + wordMarker, "RepositoryOptions": props{"Username": "user", "Password": marker}},
			"Chart":          {"Chart": strings.Replace(server.URL, "//", "//user:"+wordMarker+"@", 1) + "/absent.tgz"},
		} {
			s.refused("helm", release.With(given), phrase)
		}

		// Helm warns about a text in place of a map, and quotes it.
		working := release.With(props{"StringValues": props{"password": marker, "nested.map": marker}, "Values": props{"fault": "none"}, "ExpectedState": "InSync"})
		r := s.Resource("helm", "App")
		r.Create(working).Succeeds()
		made, err := base64.StdEncoding.DecodeString(s.field("secret/login", "{.data.made}"))
		must(s.T, err)
		s.secrets = append(s.secrets, wordMarker, string(made))
		for _, fault := range []string{"fail", "call", "range", "tpl", "yaml", "label", "type", "hook"} {
			r.Update(working.With(props{"Values": props{"fault": fault}})).Fails("InvalidRequest")
			r.Rollback().Succeeds()
		}
		s.kubectl(`patch secret/login --patch '{"stringData": {"made": "other"}}'`)
		contains(s.T, r.Read().Succeeds()["ExpectedState"], "Secret/"+s.Name+"/login")
		s.keep(r)
	})
}

func TestGetAndKubeconfigsLeakNoSecret(t *testing.T) {
	plant(t, func(s *sweep, marker, quoted string) {
		s.run("kubectl", "create -f -", secret("stringData: {a: "+quoted+"}")+"\n---\n"+configMap("settings", "a: "+quoted))
		briefly := props{"TimeOut": 1}
		for _, path := range []string{"{.data[0]}", "{.data[?(@.a==1)]}", "{.data.a[0:1]}"} {
			s.refused("get", s.query("secret/login", path).With(briefly), "JsonPath")
		}
		s.refused("get", s.query("cm/settings", "{.data.a}").With(props{"Decode": "Base64"}), "base64")

		// Response is the one place where the secret is asked for.
		r := s.Resource("get", "App")
		equal(s.T, r.Create(s.query("secret/login", "{.data.a}").With(props{"Decode": "Base64"})).Succeeds()["Response"], any(marker))
		s.keep(r)
		answered := bytes.ReplaceAll(s.seen.Bytes(), []byte(`"Response":`+quoted), nil)
		s.seen = *bytes.NewBuffer(answered)

		kubeconfig := func(user string) string {
			return `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {` + user + `}}],
clusters: [{name: c, cluster: {server: "https://` + s.serve().Listener.Addr().String() + `"}}]}`
		}
		texts := []string{marker, kubeconfig("token: [" + quoted + "]"), kubeconfig("client-key-data: " + quoted), kubeconfig("exec: {command: login, args: [" + quoted + "]}")}
		for i, text := range texts {
			s.refused("get", s.query("cm/a", "{.a}").With(props{"ClusterName": nil, "KubeConfig": s.makeSecret(fmt.Sprint(i), "SecretString", text)}), "KubeConfig")
		}
		if s.Hurry {
			s.refused("get", s.query("secret/login", "{.data.absent}").With(briefly), "timed out")
			s.refused("get", s.query("cm/a", "{.a}").With(briefly).With(props{"ClusterName": nil, "KubeConfig": s.makeSecret("token", "SecretString", kubeconfig("token: "+quoted))}), "API server")
		}
	})
}
