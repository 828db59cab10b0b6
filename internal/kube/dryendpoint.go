package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/kube/fields"
	"cfnkube/internal/yamlfile"
)

// plannedUID begins the UID of an object that exists only in a dry run.
const plannedUID = "planned-"

var dryRunAll = []string{metav1.DryRunAll}

// dryEndpoint stands for one kind's endpoint in a dry run. A caller that asks it for a dry run wants the answer, and no change.
type dryEndpoint struct {
	dynamic.ResourceInterface
	client    *Client
	changes   *ChangeSet
	resource  Resource
	namespace string
}

func (c *Client) dryEndpoint(resource Resource, namespace string) dryEndpoint {
	endpoint := c.Dynamic.Resource(resource.Address()).Namespace(namespace)
	return dryEndpoint{ResourceInterface: endpoint, client: c, changes: c.changes, resource: resource, namespace: namespace}
}

func (d dryEndpoint) ref(name string) Ref {
	return Ref{Group: d.resource.Group, Kind: d.resource.Kind, Namespace: d.namespace, Name: name}
}

func isStored(object *Object) bool { return !strings.HasPrefix(string(object.GetUID()), plannedUID) }

func (d dryEndpoint) record(change Change) {
	d.changes.add(change)
	if change.Ref().GroupKind() == CRDKind {
		d.client.Rediscover()
	}
}

// A sender asks an endpoint for the server-side dry run of one write.
type sender func(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (*Object, error)

func creating(options metav1.CreateOptions) sender {
	options.DryRun = dryRunAll
	return func(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (*Object, error) {
		return endpoint.Create(ctx, object, options)
	}
}

func updating(options metav1.UpdateOptions) sender {
	options.DryRun = dryRunAll
	return func(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (*Object, error) {
		return endpoint.Update(ctx, object, options)
	}
}

func applying(options metav1.PatchOptions) sender {
	options.DryRun = dryRunAll
	return func(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (*Object, error) {
		body, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		return endpoint.Patch(ctx, object.GetName(), types.ApplyPatchType, yamlfile.EscapeJSON(body), options)
	}
}

// atLatestVersion sends again if a controller has written the object meanwhile, as the deploy would.
func (send sender) atLatestVersion(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (result *Object, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if result, err = send(ctx, endpoint, object); !apierrors.IsConflict(err) {
			return err
		}
		latest, unread := endpoint.Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(unread) {
			return unread
		}
		if unread == nil {
			object = object.DeepCopy()
			object.SetResourceVersion(latest.GetResourceVersion())
		}
		return err
	})
	return result, err
}

func (d dryEndpoint) Get(ctx context.Context, name string, options metav1.GetOptions, _ ...string) (*Object, error) {
	planned, written := d.changes.lookup(d.ref(name))
	switch {
	case !written:
		return d.getStored(ctx, name, options)
	case planned == nil:
		return nil, apierrors.NewNotFound(d.resource.Address().GroupResource(), name)
	default:
		return planned, nil
	}
}

// read lets a chart's lookup find what the deploy has written by then.
func (d dryEndpoint) read(ctx context.Context, name string, visit func(object []byte) error) error {
	planned, err := d.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	encoded, err := planned.MarshalJSON()
	if err != nil {
		return err
	}
	return visit(encoded)
}

// getStored reads in an older version if the deploy has yet to add the endpoint's to its CRD.
func (d dryEndpoint) getStored(ctx context.Context, name string, options metav1.GetOptions) (*Object, error) {
	var served []string
	if crd, _, _ := d.changes.versions(d.crdRef()); crd != nil {
		served = servedVersions(crd)
	}
	if len(served) == 0 || slices.Contains(served, d.resource.Version) {
		return d.ResourceInterface.Get(ctx, name, options)
	}
	older := d.resource
	older.Version = served[0]
	live, err := d.client.dryEndpoint(older, d.namespace).ResourceInterface.Get(ctx, name, options)
	if err == nil {
		live.SetAPIVersion(d.resource.Address().GroupVersion().String())
	}
	return live, err
}

func (d dryEndpoint) Create(ctx context.Context, object *Object, options metav1.CreateOptions, _ ...string) (*Object, error) {
	return d.create(ctx, object, options, creating(options))
}

func (d dryEndpoint) create(ctx context.Context, object *Object, options metav1.CreateOptions, send sender) (*Object, error) {
	w := dryWrite{sent: object, imitated: asCreated(object, options.FieldManager), validation: options.FieldValidation, send: send}
	if stored, planned, _ := d.changes.versions(RefOf(object)); stored != nil && planned == nil {
		w.send = besideNamesake(w, options)
	}
	created, unchecked, err := d.judge(ctx, w)
	if err != nil || options.DryRun != nil {
		return created, err
	}
	uncounted, err := d.count(ctx, object.GetName())
	if err != nil {
		return nil, err
	}
	created.SetUID(w.imitated.GetUID())
	created.SetResourceVersion("")
	d.record(Change{After: created, Unchecked: cmp.Or(unchecked, uncounted)})
	return created, nil
}

// asCreated imitates the API server's answer to a first write.
func asCreated(object *Object, manager string) *Object {
	created := object.DeepCopy()
	created.SetUID(plannedUID + uuid.NewUUID())
	created.SetResourceVersion("")
	declared := fields.Declared(object.Object, fields.GuessShape(object.Object))
	created.SetManagedFields([]metav1.ManagedFieldsEntry{declared.AppliedBy(manager, created.GetAPIVersion())})
	return created
}

// besideNamesake creates an object whose name the cluster has yet to free.
// A create that fails only for its name has passed every check. One under another name then tells the defaults.
func besideNamesake(w dryWrite, options metav1.CreateOptions) sender {
	return func(ctx context.Context, endpoint dynamic.ResourceInterface, object *Object) (*Object, error) {
		withoutVersion := object.DeepCopy()
		withoutVersion.SetResourceVersion("")
		if created, err := creating(options)(ctx, endpoint, withoutVersion); !isHeldByNamesake(err) {
			return created, err
		}
		renamed, spareName := object.DeepCopy(), "n"+rand.String(15)
		renamed.SetName(spareName)
		created, err := w.send(ctx, endpoint, renamed)
		if err != nil {
			return w.imitated, nil //nolint:nilerr // The verdict is in, and only the defaults are missing.
		}
		encoded, err := created.MarshalJSON()
		if err != nil {
			return nil, err
		}
		// Some defaults hold the name, as a Job's labels do.
		quoted, _ := json.Marshal(object.GetName())
		created = &Object{}
		return created, created.UnmarshalJSON(bytes.ReplaceAll(encoded, []byte(`"`+spareName+`"`), quoted))
	}
}

func (d dryEndpoint) Update(ctx context.Context, object *Object, options metav1.UpdateOptions, _ ...string) (*Object, error) {
	before, err := d.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, d.againIfGone(object.GetName(), err)
	}
	w := dryWrite{before: before, sent: object, imitated: object, validation: options.FieldValidation, send: updating(options).atLatestVersion}
	return d.change(ctx, w, options.DryRun != nil)
}

func (d dryEndpoint) change(ctx context.Context, w dryWrite, isProbe bool) (after *Object, err error) {
	// A write of marks or of managedFields must not spoil the verdict on a new object.
	after, unchecked := w.imitated, ""
	if isStored(w.before) || !hasSameContent(w.before, w.imitated) {
		after, unchecked, err = d.judge(ctx, w)
	}
	if err == nil && !isProbe {
		d.record(Change{Before: w.before, After: after, Unchecked: unchecked})
	}
	return after, d.againIfGone(w.before.GetName(), err)
}

// againIfGone asks for a second try if the object has been deleted since it was read. The deploy would plan anew too, and not fail.
func (d dryEndpoint) againIfGone(name string, err error) error {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	if !isRefusal || !apierrors.IsNotFound(err) {
		return err
	}
	// A webhook may refuse with the same code.
	if details := refusal.Status().Details; details == nil || details.Name != name || details.Kind != d.resource.Name {
		return err
	}
	return step.NotYet("%s has just been deleted", d.ref(name))
}

func (d dryEndpoint) Patch(ctx context.Context, name string, _ types.PatchType, body []byte, options metav1.PatchOptions, _ ...string) (*Object, error) {
	// Our only patch is an apply, whose body is a whole object.
	sent := &Object{}
	if err := sent.UnmarshalJSON(body); err != nil {
		return nil, err
	}
	before, err := d.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && sent.GetUID() != "":
		return nil, d.againIfGone(name, err)
	case apierrors.IsNotFound(err):
		return d.create(ctx, sent, metav1.CreateOptions{FieldManager: options.FieldManager, FieldValidation: options.FieldValidation, DryRun: options.DryRun}, applying(options))
	case err != nil:
		return nil, err
	case sent.GetResourceVersion() == noSuchVersion:
		return nil, apierrors.NewConflict(d.resource.Address().GroupResource(), name, errors.New("it exists"))
	}
	merged := &Object{Object: fields.Merge(before.Object, sent.Object, fields.HoldersOf(before), options.FieldManager)}
	w := dryWrite{before: before, sent: sent, validation: options.FieldValidation, send: applying(options).atLatestVersion}
	w.imitated, _ = heldByApply(merged, sent, options.FieldManager)
	isProbe := options.DryRun != nil
	if d.changes.hasWritten(d.ref(name)) && !isProbe {
		// The API server does not know of the earlier write, so it cannot work out this patch. It can still judge the result.
		w.sent = w.imitated
		w.send = updating(metav1.UpdateOptions{FieldManager: options.FieldManager, FieldValidation: options.FieldValidation}).atLatestVersion
	}
	return d.change(ctx, w, isProbe)
}
