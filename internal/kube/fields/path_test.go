package fields

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func objectFrom(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func wantObject(t *testing.T, got *unstructured.Unstructured, want string) {
	t.Helper()
	if !reflect.DeepEqual(got, objectFrom(t, want)) {
		t.Errorf("\n got %v\nwant %s", got.Object, want)
	}
}

var (
	dataX    = Path{"f:data", "f:x"}
	webImage = Path{"f:containers", `k:{"name":"web"}`, "f:image"}
	portName = Path{"f:ports", `k:{"port":80,"protocol":"TCP"}`, "f:name"}
)

func TestPut(t *testing.T) {
	for _, row := range []struct {
		name         string
		path         Path
		before, want string
	}{
		{"a member is replaced", dataX, "data: {x: old, z: z}", "data: {x: put, z: z}"},
		{"a missing map is made", dataX, "{}", "data: {x: put}"},
		{"a null map is made", dataX, "data: null", "data: {x: put}"},
		{"an item is found by its key", webImage, "containers: [{name: log}, {name: web, image: old}]", "containers: [{name: log}, {name: web, image: put}]"},
		{"a missing item begins as its key", webImage, "containers: [{name: log}]", "containers: [{name: log}, {name: web, image: put}]"},
		{"a missing list is made", webImage, "{}", "containers: [{name: web, image: put}]"},
		{"a port without a protocol is a TCP port", portName, "ports: [{port: 80, protocol: UDP}, {port: 80}]", "ports: [{port: 80, protocol: UDP}, {port: 80, name: put}]"},
		{"an item of a set is not repeated", Path{"f:finalizers", `v:"put"`}, "finalizers: [put]", "finalizers: [put]"},
	} {
		t.Run(row.name, func(t *testing.T) {
			object := objectFrom(t, row.before)
			row.path.Put(object.Object, "put")
			wantObject(t, object, row.want)
		})
	}
}
