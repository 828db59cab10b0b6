package manifest

import (
	"context"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/reconcile"
)

// The first call of Create only has to catch the usual clash. Each apply checks its own object.
const (
	mostClashChecks = 100
	// In bytes. That call can store nothing, so the next would have to parse a larger manifest again.
	largestForPreflight = 256 << 10
)

// Preflight refuses a Create that is bound to fail, before CloudFormation holds its identifier. It
// changes nothing, and leaves whatever may heal to the steps.
func (o *Operation) Preflight(ctx context.Context) error {
	if err := o.preflight(ctx); !step.IsRetryable(err) {
		return err
	}
	return nil
}

func (o *Operation) preflight(ctx context.Context) error {
	if isSmall, err := o.isSmall(ctx); err != nil || !isSmall {
		return err
	}
	if err := o.read(ctx); err != nil {
		return err
	}
	if err := o.Connect(ctx); err != nil {
		return err
	}
	manifest, err := o.load(ctx)
	if err != nil || o.Spec.Patch || o.Options.TakeOwnership {
		return err
	}
	checked := manifest.objects[:min(len(manifest.objects), mostClashChecks)]
	_, answers := o.CheckOwners(ctx, checked)
	for i, document := range checked {
		answers[i] = within(document.Position, answers[i])
	}
	return step.Worst(answers)
}

// isSmall looks at the source first, which spares it the rendering of a large one.
func (o *Operation) isSmall(ctx context.Context) (bool, error) {
	source, err := o.source(ctx)
	if err != nil || len(source) > largestForPreflight {
		return false, err
	}
	if o.loaded, err = o.render(ctx, source); err != nil {
		return false, err
	}
	return len(o.loaded.text) <= largestForPreflight, nil
}

// apply lists the manifest's objects in the record, and then applies those that have not had their turn.
func (o *Operation) apply(ctx context.Context) error {
	if err := o.Acquire(ctx, o.open); err != nil {
		return err
	}
	record := o.Record
	switch {
	case o.HasBegun() && record.Attempt.Complete:
		return nil
	case !o.HasBegun() && record.IsInSync(o.Input):
		return o.BeginInSync(ctx)
	}
	manifest, err := o.prepare(ctx)
	if err != nil {
		return err
	}
	if !o.HasBegun() {
		if err := o.Begin(ctx); err != nil {
			return err
		}
	}
	// A file that is too large to keep can change between two calls. Then the count starts again.
	if record.Attempt.Content != manifest.digest {
		record.Attempt.Content = manifest.digest
		record.Attempt.Applied, record.Attempt.Deferred = 0, nil
		record.Patching = o.Spec.Patch
		record.SetDesired(manifest.objects)
		o.keepCopy(manifest)
		record.RetainSecrets(len(o.Options.IgnoreFields)+len(o.PreviousOptions.IgnoreFields) > 0)
		record.KeepSecrets(inventory.SecretSet{Input: o.Input, Content: manifest.digest, Values: manifest.secrets})
		if err := o.Save(ctx); err != nil {
			return err
		}
	}
	err = o.ApplyAll(ctx, o.desired(manifest))
	if step.IsUnfinished(err) {
		o.keepForLaterCalls(ctx, manifest)
	}
	return err
}

func (o *Operation) prepare(ctx context.Context) (*loaded, error) {
	record := o.Record
	if len(record.Inventory) > 0 && record.Patching != o.Spec.Patch {
		return nil, step.Fail(step.Invalid, "Mode cannot change; give the resource a new logical ID instead")
	}
	manifest, err := o.load(ctx)
	if err != nil {
		return nil, err
	}
	if o.ID.Imports != "" {
		if o.Imports, err = imported(o.Client, o.ID); step.IsRetryable(err) {
			return nil, err
		}
	}
	neverApplied := record.Attempt.Content == "" && record.LastApplied.Content == ""
	if o.Spec.BeforeFirstApply != nil && neverApplied {
		return manifest, o.Spec.BeforeFirstApply(ctx, manifest.objects)
	}
	return manifest, nil
}

// desired hands the manifest to reconcile. Each answer names its document.
func (o *Operation) desired(manifest *loaded) reconcile.Desired {
	groups := kube.Staged(manifest.objects)
	apply := o.Applier(nil)
	if o.Spec.Patch {
		groups, apply = [][]*kube.Document{manifest.objects}, o.patchAll
	}
	positions := map[kube.Ref]kube.Position{}
	for _, document := range manifest.objects {
		positions[document.Ref] = document.Position
	}
	return reconcile.Desired{Groups: groups, Apply: func(ctx context.Context, batch []*kube.Object) []error {
		answers := apply(ctx, batch)
		for i, object := range batch {
			answers[i] = within(positions[kube.RefOf(object)], answers[i])
		}
		return answers
	}}
}

func (o *Operation) open(ctx context.Context) (*inventory.Record, error) {
	manifest, err := o.load(ctx)
	if err != nil {
		return nil, err
	}
	var planned inventory.State
	planned.SetDesired(manifest.objects)
	namespace, err := Home(ctx, o.Session, planned.Inventory)
	return o.NewRecord(namespace), err
}
