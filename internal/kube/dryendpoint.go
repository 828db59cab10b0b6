package kube

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"

	"cfnkube/internal/kube/fields"
)

// plannedUID begins the UID of an object that exists only in a dry run.
const plannedUID = "planned-"

var dryRunAll = []string{metav1.DryRunAll}

// dryEndpoint stands for one kind's endpoint in a dry run.
// The API server judges each change of an object that it has. A new object is taken as it is written.
type dryEndpoint struct {
	dynamic.ResourceInterface
	client    *Client
	resource  Resource
	namespace string
}

func (d dryEndpoint) ref(name string) Ref {
	return Ref{Group: d.resource.Group, Kind: d.resource.Kind, Namespace: d.namespace, Name: name}
}

func isStored(object *Object) bool { return !strings.HasPrefix(string(object.GetUID()), plannedUID) }

func (d dryEndpoint) record(before, after *Object) {
	change := Change{Before: before, After: after}
	d.client.changes.add(change)
	if change.Ref().GroupKind() == CRDKind {
		d.client.Rediscover()
	}
}

func (d dryEndpoint) Get(ctx context.Context, name string, options metav1.GetOptions, _ ...string) (*Object, error) {
	planned, written := d.client.changes.lookup(d.ref(name))
	switch {
	case !written:
		return d.ResourceInterface.Get(ctx, name, options)
	case planned == nil:
		return nil, apierrors.NewNotFound(d.resource.Address().GroupResource(), name)
	default:
		return planned, nil
	}
}

func (d dryEndpoint) Create(ctx context.Context, object *Object, options metav1.CreateOptions, _ ...string) (*Object, error) {
	if options.DryRun != nil {
		return d.ResourceInterface.Create(ctx, object, options)
	}
	created := object.DeepCopy()
	created.SetUID(plannedUID + uuid.NewUUID())
	created.SetResourceVersion("")
	declared := fields.Declared(object.Object, fields.GuessShape(object.Object))
	created.SetManagedFields([]metav1.ManagedFieldsEntry{declared.AppliedBy(options.FieldManager, created.GetAPIVersion())})
	d.record(nil, created)
	return created, nil
}

func (d dryEndpoint) Update(ctx context.Context, object *Object, options metav1.UpdateOptions, _ ...string) (*Object, error) {
	before, err := d.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	after, isProbe := object, options.DryRun != nil
	if isStored(before) {
		options.DryRun = dryRunAll
		if after, err = d.ResourceInterface.Update(ctx, object, options); err != nil {
			return nil, err
		}
	}
	if !isProbe {
		d.record(before, after)
	}
	return after, nil
}

func (d dryEndpoint) Delete(ctx context.Context, name string, _ metav1.DeleteOptions, _ ...string) error {
	before, err := d.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		d.record(before, nil)
	}
	return err
}

func (d dryEndpoint) Patch(ctx context.Context, name string, patchType types.PatchType, body []byte, options metav1.PatchOptions, _ ...string) (*Object, error) {
	// Our only patch is an apply, whose body is a whole object.
	sent := &Object{}
	_ = sent.UnmarshalJSON(body)
	// A caller that asks for a dry run itself wants the answer, and no change.
	isProbe := options.DryRun != nil
	_, written := d.client.changes.lookup(d.ref(name))
	before, err := d.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return d.Create(ctx, sent, metav1.CreateOptions{FieldManager: options.FieldManager})
	case err != nil:
		return nil, err
	case sent.GetResourceVersion() == noSuchVersion:
		return nil, apierrors.NewConflict(d.resource.Address().GroupResource(), name, errors.New("it exists"))
	case !written || isProbe && isStored(before):
		options.DryRun = dryRunAll
		after, err := d.ResourceInterface.Patch(ctx, name, patchType, body, options)
		if err == nil && !isProbe {
			d.record(before, after)
		}
		return after, err
	}

	// The API server does not know of the earlier write, so it cannot work out this patch. It can still judge the result.
	merged := &Object{Object: fields.Merge(before.Object, sent.Object, fields.HoldersOf(before), options.FieldManager)}
	after, _ := heldByApply(merged, sent, options.FieldManager)
	if isProbe {
		return after, nil
	}
	return d.Update(ctx, after, metav1.UpdateOptions{FieldManager: options.FieldManager, FieldValidation: options.FieldValidation})
}
