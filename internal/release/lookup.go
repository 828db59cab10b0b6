package release

import (
	"context"
	"errors"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"cfnkube/internal/kube"
)

// lookup serves the template function of that name.
type lookup struct{ client *kube.Client }

// GetClientFor answers as Helm does: a kind that its API lacks has no objects, and an API that is not served is an error.
func (l lookup) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	api, err := l.client.API()
	if err != nil {
		return nil, false, err
	}
	wanted := schema.FromAPIVersionAndKind(apiVersion, kind)
	if lacksKind(api.Resources, wanted) {
		return noObjects{}, false, nil
	}
	resource, err := l.client.Resource(wanted)
	return l.client.Dynamic.Resource(resource.Address()), resource.Namespaced, err
}

// lacksKind reports whether the kind's group and version are served, but without it.
func lacksKind(served []kube.Resource, kind schema.GroupVersionKind) bool {
	isSibling := func(resource kube.Resource) bool { return resource.Address().GroupVersion() == kind.GroupVersion() }
	isIt := func(resource kube.Resource) bool { return isSibling(resource) && resource.Kind == kind.Kind }
	return slices.ContainsFunc(served, isSibling) && !slices.ContainsFunc(served, isIt)
}

// noObjects has the two methods that lookup calls for a kind without a namespace.
type noObjects struct {
	dynamic.NamespaceableResourceInterface
}

func (noObjects) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*kube.Object, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
}

func (noObjects) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

func failedLookup(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	_, unanswered := errors.AsType[*url.Error](err)
	return refused || unanswered
}
