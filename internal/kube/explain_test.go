package kube

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	someWidget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: a}}"
	someSecret = "{apiVersion: v1, kind: Secret, metadata: {name: a}}"
)

func refusalOf(code int32, message string, causes ...metav1.StatusCause) error {
	status := metav1.Status{Code: code, Message: message, Details: &metav1.StatusDetails{Causes: causes}}
	return &apierrors.StatusError{ErrStatus: status}
}

// explained is the verdict on a refused write, without the object's name.
func explained(t *testing.T, manifest string, refusal error) string {
	sent := objectFrom(t, manifest)
	return strings.Replace(verdictOf(new(Client).explainWrite(sent, refusal)), RefOf(sent).String()+": ", "", 1)
}

func TestOnlyAServerErrorThatCanHealIsRetried(t *testing.T) {
	const outage = "waits: the API server answered 500 Internal Server Error"
	for message, want := range map[string]string{
		"etcdserver: request is too large": "fails: it is larger",
		"rpc error: code = ResourceExhausted desc = trying to send message larger than max (2300723 vs. 2097152)":                       "fails: it is larger",
		"failed to create typed live object (n/a; example.test/v1, Kind=Widget): .spec.size: expected string, got &{1}":                 "fails: the copy in the cluster does not fit the schema of its kind any more, so mend or delete it: spec.size must be a string",
		"failed to create typed patch object (/a; example.test/v1, Kind=Widget): something new":                                         "fails: it does not fit the schema",
		"failed to prune fields: failed to convert pruned object: request to convert CR to an invalid group/version: example.test/v0":   "fails: the API server refused it",
		"resourceVersion should not be set on objects to be created":                                                                    "fails: the API server refused it: resourceVersion should not be set",
		`strconv.ParseUint: parsing "abc": invalid syntax`:                                                                              "fails: the API server refused it",
		`Internal error occurred: add operation does not apply: doc is missing path: "/spec/a/-"`:                                       "fails: the API server refused it",
		`admission webhook "a.test" denied the request: no`:                                                                             "fails: the admission webhook a.test denied it",
		`failed to convert live object (n/a): conversion webhook for example.test/v1, Kind=Widget failed: Post "a": connection refused`: "waits: the conversion webhook of the kind Widget fails; check its pods",
		`Internal error occurred: failed calling webhook "a.test": json: cannot unmarshal string`:                                       "waits: the webhook a.test does not answer",
		"etcdserver: leader changed":                                   outage,
		"etcdserver: request timed out":                                outage,
		"rpc error: code = Unavailable desc = transport is closing":    outage,
		"Internal error occurred: resource quota evaluation timed out": outage,
		"etcdserver: mvcc: database space exceeded":                    outage + ": the cluster's etcd database is full",
		"failed to allocate a serviceIP: range is full":                outage + ": no Service address",
	} {
		if got := explained(t, someWidget, refusalOf(500, message)); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestAFaultOfShapeNamesItsField(t *testing.T) {
	const (
		typed     = "failed to create typed patch object (/a; /v1, Kind=A): "
		converted = "failed to convert new object (/a; /v1, Kind=A) to proper version: unable to convert unstructured object to /v1, Kind=A: "
		decoded   = `A in version "v1" cannot be handled as a A: `
	)
	pod := func(container string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: fine}, {" + container + "}]}}"
	}
	for _, row := range []struct{ sent, message, want string }{
		{someWidget, typed + ".spec.nodeSelector.a b/c:d: expected string, got &{true}", "spec.nodeSelector.a b/c:d must be a string"},
		{someWidget, typed + `.ports[port="x]hush",protocol="TCP"].port: expected numeric (int or float), got string`, "ports[…].port must be a number"},
		{someWidget, typed + ".limits.cpu: expected any scalar, got &{[hush]}", "limits.cpu must be a number or a string"},
		{someWidget, typed + ".env: element 0: associative list with keys may not have non-map elements", "env has an item that is not a map"},
		{someWidget, typed + "errors:\n  .b: expected map, got &{hush}\n  .a: duplicate entries for key [=\"hush\"]", "a has two items with the same key; b must be of type map"},
		{someWidget, decoded + "json: cannot unmarshal number into Go struct field ObjectMeta.metadata.labels of type string", "metadata.labels must be a string"},
		{someWidget, decoded + `strict decoding error: unknown field "spec.x", duplicate field "spec.y"`, "spec.x is not a known field; spec.y is given twice"},
		{someWidget, converted + "error decoding from json: illegal base64 data at input byte 4", "a field must be base64"},

		{pod("resources: {requests: {cpu: 1, memory: 1GB}}"), converted, "spec.containers[1].resources.requests.memory must be a quantity"},
		{pod("resources: {limits: {cpu: [hush]}}"), decoded, "spec.containers[1].resources.limits.cpu must be a quantity"},
		{pod("ports: [{containerPort: 99999999999}]"), decoded, "spec.containers[1].ports[0].containerPort must be a whole number"},
		{pod("env: {A: hush}"), decoded, "spec.containers[1].env must be of type list"},
		{pod("env: [{name: A, value: 1}]"), decoded, "spec.containers[1].env[0].value must be a string"},
		{pod("securityContext: [hush]"), decoded, "spec.containers[1].securityContext must be of type map"},
		{pod("tty: hush"), decoded, "spec.containers[1].tty must be of type boolean"},
		{"{apiVersion: v1, kind: Pod, metadata: {creationTimestamp: hush}}", converted, "metadata.creationTimestamp must be a time"},
		{"{apiVersion: v1, kind: ConfigMap, binaryData: {logo: hush!}}", converted, "binaryData.logo must be base64"},

		{someSecret, typed + ".data.hush: expected string, got &{1}", "an entry of its data must be a string"},
		{someSecret, typed + `.data.a"hush: expected string, got &{1}`, "a field must be a string"},
		{someSecret, typed + ".hush: field not declared in schema", "a top-level field, whose name is withheld"},
		{someSecret, decoded + `strict decoding error: duplicate field "stringData.hush", unknown field "hush"`, "a top-level field"},
		{"{apiVersion: v1, kind: Secret, stringData: {hush: {a: b}}}", decoded, "an entry of its data must be a string"},
	} {
		got := explained(t, row.sent, refusalOf(500, row.message))
		if !strings.HasPrefix(got, "fails: "+row.want) || strings.Contains(got, "hush") {
			t.Errorf("%s, %s\n got %s\nwant %s", row.sent, row.message, got, row.want)
		}
	}
}

func TestAFailedValidationNamesFieldAndRule(t *testing.T) {
	const (
		invalid   = metav1.CauseTypeFieldValueInvalid
		required  = metav1.CauseTypeFieldValueRequired
		unoffered = metav1.CauseTypeFieldValueNotSupported
	)
	for _, row := range []struct {
		sent                 string
		kind                 metav1.CauseType
		field, message, want string
	}{
		{someWidget, invalid, "spec.pin", "Invalid value: 4711: must be less than 10", "spec.pin is invalid: must be less than 10"},
		{someWidget, invalid, "spec.a", `Invalid value: "immutable": must be a port`, "spec.a is invalid: must be a port"},
		{someWidget, invalid, "spec.a", `Invalid value: {"a":"hush"}: field is immutable`, "spec.a is immutable"},
		{someWidget, invalid, "spec.a", `Invalid value: core.A{B:"hush"}: field is immutable`, "spec.a is immutable"},
		{someWidget, invalid, "spec.a", `Invalid value: "string": valid values: "hush"`, "spec.a is invalid: valid values: …"},
		{someWidget, invalid, "<nil>", `Invalid value: "object": needs a size`, "it is invalid: needs a size"},
		{someWidget, metav1.CauseTypeTypeInvalid, "spec.a", `Invalid value: "hush": spec.a in body must be of type date: "hush"`, "spec.a must be of type date"},
		{someWidget, required, "spec.a", `Required value: valid values: "OnFailure", "Never"`, `spec.a must be one of "OnFailure", "Never"`},
		{someWidget, unoffered, "spec.a", `Unsupported value: core.A{B:"hush"}: supported values: "a"`, `spec.a must be one of "a"`},
		{someSecret, required, "data[ssh-privatekey]", "Required value", "data[ssh-privatekey] is required"},
		{someSecret, invalid, "data[.dockercfg]", `Invalid value: "<secret contents redacted>": invalid character 'h'`, "data[.dockercfg] is invalid: it must be JSON"},
		{someSecret, invalid, "data[..hush]", `Invalid value: "..hush": must not start with '..'`, "a key of its data is invalid: it may hold only letters, digits, -, _ and .; quote any value that holds a comma or a colon"},
		{someSecret, metav1.CauseTypeTooLong, "data", "Too long: may not be more than 1048576 bytes", "data is invalid: Too long: may not be more than 1048576 bytes"},
		{someSecret, invalid, "metadata.name", `Invalid value: "A": must be lower case or '-' (e.g. 'a', regex used for validation is '[a]')`, "metadata.name is invalid: must be lower case or -"},
	} {
		refusal := refusalOf(422, "", metav1.StatusCause{Type: row.kind, Field: row.field, Message: row.message})
		if got := explained(t, row.sent, refusal); got != "fails: "+row.want {
			t.Errorf("%s\n got %s\nwant %s", row.message, got, row.want)
		}
		if got := touchesImmutable(refusal); got != strings.HasSuffix(row.want, "is immutable") {
			t.Errorf("%s: touchesImmutable is %t", row.message, got)
		}
	}
}
