package release

import (
	"context"
	"slices"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/reconcile"
)

// objectsOf parses rendered text and puts each object into its namespace.
func (s storage) objectsOf(manifest string) ([]*kube.Object, error) {
	documents, err := kube.Parse([]byte(manifest))
	if err != nil {
		return nil, step.Within("the rendered chart", err)
	}
	all := kube.FromDocuments(documents)
	placer := s.Placer(all)
	for _, object := range all {
		if object.GetName() == "" && object.GetGenerateName() == "" {
			return nil, step.Fail(step.Invalid, "the chart renders a %s without a name", object.GetKind())
		}
		if err := placer.Place(object, s.ID.Namespace); err != nil {
			return nil, step.Within(object.GetKind()+"/"+object.GetName(), err)
		}
	}
	return all, nil
}

// desiredObjectsOf returns a revision's objects as Helm would send them, with its marks.
func (s storage) desiredObjectsOf(r *revision) ([]*kube.Object, error) {
	desired, err := s.objectsOf(r.Manifest)
	for _, object := range desired {
		if object.GetName() == "" {
			return nil, step.Fail(step.Invalid, "the chart renders a %s with only a generateName, which could never be upgraded or deleted", object.GetKind())
		}
		inventory.Mark{Owner: s.Owner(), Implied: true}.AddTo(object)
	}
	return kube.LastOfEach(desired), err
}

func (o *Operation) apply(ctx context.Context) error {
	if err := o.ensureRevision(ctx); err != nil || !o.isPending() || o.Record.Attempt.Complete {
		return err
	}
	desired, err := o.loadDesired(ctx)
	if err != nil {
		return err
	}
	return o.ApplyAll(ctx, desired)
}

func (o *Operation) retryDeferred(ctx context.Context) error {
	if len(o.Record.Attempt.Deferred) == 0 {
		return nil
	}
	desired, err := o.loadDesired(ctx)
	if err != nil {
		return err
	}
	return o.RetryDeferred(ctx, desired)
}

func (o *Operation) prune(ctx context.Context) error { return o.Pruning().Run(ctx) }

func (o *Operation) pruneWithoutWaiting(ctx context.Context) error {
	return o.Pruning().RunWithoutWaiting(ctx)
}

// loadDesired hands the current revision to reconcile.
func (o *Operation) loadDesired(ctx context.Context) (_ reconcile.Desired, err error) {
	if o.desired == nil {
		if o.desired, err = o.desiredObjectsOf(o.current); err != nil {
			return reconcile.Desired{}, err
		}
	}
	history, err := o.history(ctx)
	if err != nil {
		return reconcile.Desired{}, err
	}
	earlier := slices.DeleteFunc(history, func(entry summary) bool { return entry.number >= o.current.Version })
	depth := 1
	if o.Record.OutOfSync {
		// An object that a rollback passed over still has the fields of the revision before that rollback.
		depth = 2
	}
	originals, err := o.originals(ctx, inEffect(earlier, depth), nil)
	if err != nil {
		return reconcile.Desired{}, err
	}
	return reconcile.Desired{
		// Helm has sorted the manifest by kind, and creates the objects of one kind at once.
		Groups: kube.Grouped(o.desired, (*kube.Object).GetKind),
		Apply:  o.Applier(originals),
	}, nil
}
