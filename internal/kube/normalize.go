package kube

import (
	"encoding/base64"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"cfnkube/internal/cfn/step"
)

// Normalized returns a copy of a desired object that declares just what a create would store.
func Normalized(desired *Object) (*Object, error) {
	object := desired.DeepCopy()
	if err := FoldStringData(object); err != nil {
		return nil, err
	}
	for _, name := range assignedMetadata {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	if hasLeaf(object.Object, func(leaf any) bool { return leaf == nil }) {
		dropNulls(object)
	}
	return object, nil
}

// dropNulls removes the keys that a template has left without a value. An apply would hold such a field,
// and so reset a scalar that another has set, and keep the defaults of a map that should go.
func dropNulls(object *Object) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil {
		// In a custom resource a null may be data, as in the values of a chart.
		metadata, _ := object.Object["metadata"].(map[string]any)
		maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == nil })
		if replicas, found := ReplicasPath.Get(object.Object); found && replicas == nil {
			ReplicasPath.Remove(object.Object)
		}
		return
	}
	// The API server will name a field of the wrong type.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		return
	}
	if stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
		dropNullsNotIn(object.Object, stored)
	}
}

// dropNullsNotIn keeps a null that the kind stores as an empty value, as in a map of strings.
func dropNullsNotIn(node, stored any) {
	switch node := node.(type) {
	case map[string]any:
		members, _ := stored.(map[string]any)
		for name, value := range node {
			kept, isKept := members[name]
			if _, isStruct := kept.(map[string]any); value == nil && (!isKept || isStruct) {
				delete(node, name)
			}
			dropNullsNotIn(value, kept)
		}
	case []any:
		items, _ := stored.([]any)
		for i := range min(len(node), len(items)) {
			dropNullsNotIn(node[i], items[i])
		}
	}
}

// hasLeaf reports whether any value that is not a map or list passes the test.
func hasLeaf(node any, test func(leaf any) bool) bool {
	switch node := node.(type) {
	case map[string]any:
		for _, value := range node {
			if hasLeaf(value, test) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(node, func(item any) bool { return hasLeaf(item, test) })
	default:
		return test(node)
	}
}

// withOwnMetadata returns a copy whose metadata can be changed, and which shares the rest.
func withOwnMetadata(object *Object) *Object {
	content := maps.Clone(object.Object)
	content["metadata"] = runtime.DeepCopyJSONValue(content["metadata"])
	return &Object{Object: content}
}

// FoldStringData moves a Secret's stringData into data. Left to the API server, a key would outlive
// its removal from the manifest.
func FoldStringData(object *Object) error {
	plain, ok := object.Object["stringData"].(map[string]any)
	if !ok || !isSecret(object) {
		return nil
	}
	if object.Object["data"] == nil {
		delete(object.Object, "data")
	}
	for key, value := range plain {
		content, ok := value.(string)
		if !ok && value != nil {
			return step.Fail(step.Invalid, "%s: a value under stringData %s", RefOf(object), mustBeString)
		}
		if unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString([]byte(content)), "data", key) != nil {
			return step.Fail(step.Invalid, "%s: data must be a map", RefOf(object))
		}
	}
	delete(object.Object, "stringData")
	return nil
}
