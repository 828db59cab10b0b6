package kube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	apidiscovery "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"cfnkube/internal/cfn/step"
)

const listOfAPIs = "the list of APIs"

var errNotAggregated = errors.New("the server has no aggregated discovery")

// discovered is the cluster's answer to discovery.
type discovered struct {
	groups []*metav1.APIGroup
	lists  []*metav1.APIResourceList
	// silent has the aggregated APIs that do not answer.
	silent []schema.GroupVersion
}

// discover asks for the core group and the others at once. client-go would take two round trips, and nearly every call begins with this.
func (c *Client) discover() (discovered, error) {
	var core, others apidiscovery.APIGroupDiscoveryList
	err := step.Together(
		func() error { return c.readAggregated("/api", &core) },
		func() error { return c.readAggregated("/apis", &others) },
	)
	if errors.Is(err, errNotAggregated) {
		return c.discoverGroupByGroup()
	}
	if err != nil {
		return discovered{}, err
	}
	groups, lists, failures := discovery.SplitGroupsAndResources(apidiscovery.APIGroupDiscoveryList{Items: slices.Concat(core.Items, others.Items)})
	found := discovered{lists: slices.Collect(maps.Values(lists)), silent: slices.Collect(maps.Keys(failures))}
	for _, group := range groups.Groups {
		found.groups = append(found.groups, &group)
	}
	return found, nil
}

func (c *Client) readAggregated(root string, into *apidiscovery.APIGroupDiscoveryList) error {
	request := c.Discovery.RESTClient().Get().AbsPath(root).SetHeader("Accept", discovery.AcceptV2+","+discovery.AcceptV1)
	// The client's transport ends the request with the call.
	body, err := request.Do(context.Background()).Raw()
	if apierrors.IsNotFound(err) {
		return errNotAggregated
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err == nil && into.Kind != "APIGroupDiscoveryList" {
		return errNotAggregated
	}
	return c.Explain(listOfAPIs, err)
}

// discoverGroupByGroup is for Kubernetes before 1.30.
func (c *Client) discoverGroupByGroup() (discovered, error) {
	groups, lists, err := discovery.ServerGroupsAndResources(c.Discovery)
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		return discovered{groups: groups, lists: lists, silent: slices.Collect(maps.Keys(partial.Groups))}, nil
	}
	return discovered{groups: groups, lists: lists}, c.Explain(listOfAPIs, err)
}
