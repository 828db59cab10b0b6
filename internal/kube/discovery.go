package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"cfnkube/internal/cfn/step"
)

// Resource is a kind in one version, with Group and Version always filled in.
type Resource metav1.APIResource

// Address is where the kind's objects are.
func (r Resource) Address() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Name}
}

// prefix is the path of the kind's group and version.
func (r Resource) prefix() string {
	if r.Group == "" {
		return "/api/" + r.Version
	}
	return "/apis/" + r.Group + "/" + r.Version
}

// GroupKind returns the kind.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// API is what a cluster serves.
type API struct {
	Groups []*metav1.APIGroup
	// Resources are in the server's order of preference, without subresources.
	Resources []Resource
	// Silent lists the aggregated APIs that do not answer. They matter only to objects of their own kinds.
	Silent []schema.GroupVersion

	preferred map[schema.GroupKind]Resource
	exact     map[schema.GroupVersionKind]Resource
}

// API asks the cluster once, and again after Rediscover.
func (c *Client) API() (*API, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.api != nil {
		return c.api, nil
	}
	found, err := c.discover()
	if err != nil {
		return nil, err
	}
	api := &API{
		Groups: found.groups, Silent: found.silent,
		preferred: map[schema.GroupKind]Resource{}, exact: map[schema.GroupVersionKind]Resource{},
	}
	byVersion := map[string][]metav1.APIResource{}
	for _, resources := range found.lists {
		byVersion[resources.GroupVersion] = resources.APIResources
	}
	for _, group := range found.groups {
		for _, version := range group.Versions {
			api.add(group.Name, version.Version, byVersion[version.GroupVersion])
		}
	}
	c.changes.addKindsTo(api)
	c.api = api
	return api, nil
}

// DiscoverEarly starts what API does, beside the caller's next requests. Whoever needs the answer meets any error again.
func (c *Client) DiscoverEarly() {
	go func() {
		_ = step.Guard(func() error {
			_, err := c.API()
			return err
		})
	}()
}

func (a *API) add(group, version string, resources []metav1.APIResource) {
	for _, served := range resources {
		if strings.Contains(served.Name, "/") {
			continue
		}
		resource := Resource(served)
		resource.Group, resource.Version = group, version
		a.Resources = append(a.Resources, resource)
		a.exact[resource.GroupKind().WithVersion(version)] = resource
		if _, seen := a.preferred[resource.GroupKind()]; !seen {
			a.preferred[resource.GroupKind()] = resource
		}
	}
}

// Rediscover makes the next use of API ask the cluster again.
func (c *Client) Rediscover() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.api = nil
}

// Preferred returns the kind in the best version that is served.
func (a *API) Preferred(kind schema.GroupKind) (Resource, bool) {
	resource, served := a.preferred[kind]
	return resource, served
}

// Exact returns the kind in the given version.
func (a *API) Exact(kind schema.GroupVersionKind) (Resource, bool) {
	resource, served := a.exact[kind]
	return resource, served
}

// Resource looks up a kind. One that is not served is retried briefly, since its CRD may be on its way.
func (c *Client) Resource(kind schema.GroupVersionKind) (Resource, error) {
	api, err := c.API()
	if err != nil {
		return Resource{}, err
	}
	if resource, served := api.Exact(kind); served {
		return resource, nil
	}
	return Resource{}, c.notServed(api, kind)
}

func (c *Client) notServed(api *API, kind schema.GroupVersionKind) error {
	c.Rediscover()
	if err := api.silence(kind.Group); err != nil {
		return err
	}
	fix := "check the spelling, and that its CRD is installed first"
	if other, served := api.Preferred(kind.GroupKind()); served {
		fix = "it serves " + other.Address().GroupVersion().String()
	}
	return step.Retry(step.Invalid, step.Briefly, "the cluster does not serve the kind %s in %s; %s", kind.Kind, kind.GroupVersion(), fix)
}

// silence is an error if the group does not answer, in which case its objects cannot be taken for gone.
func (a *API) silence(group string) error {
	for _, silent := range a.Silent {
		if silent.Group == group {
			return step.Retry(step.Unavailable, step.Patiently, "the API %s does not answer; check its APIService", silent)
		}
	}
	return nil
}
