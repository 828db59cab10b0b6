// Package release is a resumable Helm engine. Helm's own actions block on hooks and cannot go on after
// a killed call, so this drives the same steps over Helm's renderer and storage format.
//
// The rules about a release are in state.go. Those about its objects are in reconcile.
package release

import (
	"context"
	"encoding/json"
	"slices"

	helm "helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/customize"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/reconcile"
	"cfnkube/internal/release/chart"
)

// These are the kinds that AWSQS waited for, which templates count on.
var awaitedByDefault = []string{
	"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "PersistentVolumeClaim", "Service", kube.CRDKind.String(),
}

// Spec is what the user wants.
type Spec struct {
	Source chart.Source
	// PreviousSource is that of the model that an Update replaces.
	PreviousSource chart.Source
	// UpdateToken has the installed version fetched again when it changes.
	UpdateToken string

	Values   chart.Values
	Rules    customize.Rules
	Wait     reconcile.WaitMode
	WaitFor  kube.WaitFors
	RunTests bool
	// HistoryLimit is how many revisions are kept. Zero means the default.
	HistoryLimit int
	UpgradeCRDs  bool
	SkipCRDs     bool

	// Description, if set, is that of every revision that is deployed.
	Description string
	// OtherMark is the annotation by which another tool marks its objects. UpgradeCRDs spares a CRD that has it.
	OtherMark string
}

// Operation is one call's part of an install, upgrade or rollback.
type Operation struct {
	storage
	spec Spec
	// ensureRevision sets current to the operation's revision, and stores that as pending if need be.
	ensureRevision func(context.Context) error

	// What this call has loaded so far.
	input   *input
	version *version.Info
	current *revision
	desired []*kube.Document
	crds    map[schema.GroupKind]kube.Ref
	// earlier has the revisions before number earlierThan.
	earlier     []summary
	earlierThan int
}

// New prepares an operation. It makes no request.
func New(session *reconcile.Session, spec Spec) *Operation {
	o := &Operation{storage: newStorage(session), spec: spec}
	o.ensureRevision = o.store
	return o
}

// Plan converges on the spec with one revision. It stores model for Read, and calls done just before it succeeds.
func (o *Operation) Plan(model json.RawMessage, done func(Outputs)) step.Plan {
	steps := append(o.revisionSteps(),
		o.LeaveOldRelays(),
		step.Step{Name: "finish", Run: func(ctx context.Context) error { return o.finish(ctx, model) }},
	)
	plan := o.Session.Plan(o.fail, steps...)
	plan.OnSuccess = func() { done(o.outputs()) }
	return plan
}

// revisionSteps take one revision from pending to deployed.
func (o *Operation) revisionSteps() []step.Step {
	preHooks := o.whilePending(o.runPreHooks)
	postHooks := o.onceApplied(o.whilePending(func(ctx context.Context) error { return o.hooks(o.current).run(ctx, "post-"+o.verb()) }))
	post := step.Step{Name: "post-hooks", Run: postHooks, LastTry: o.orStopRelease(postHooks)}
	await := step.Step{Name: "await", Run: o.onceApplied(o.whilePending(o.await))}

	steps := []step.Step{
		{Name: "store", Run: o.withWorker(o.ensureRevision)},
		{Name: "pre-hooks", Run: preHooks, LastTry: o.orStopRelease(preHooks)},
		{Name: "apply", Run: o.apply},
		{Name: "prune", Run: o.onceApplied(o.prune), LastTry: o.onceApplied(o.pruneWithoutWaiting)},
		{Name: "retry", Run: o.onceApplied(o.whilePending(o.retryDeferred))},
	}
	// With Wait: All the post hooks come after the wait, as with `helm --wait`.
	if o.spec.Wait == reconcile.WaitAll {
		steps = append(steps, await, post)
	} else {
		steps = append(steps, post, await)
	}
	if o.spec.RunTests {
		steps = append(steps, step.Step{Name: "test", Run: o.onceApplied(o.whilePending(o.test))})
	}
	return append(steps, step.Step{Name: "conclude", Run: o.succeed, LastTry: o.orStopRelease(o.succeed)})
}

func (o *Operation) runPreHooks(ctx context.Context) error {
	if err := o.removeEarlierTests(ctx); err != nil {
		return err
	}
	return o.hooks(o.current).run(ctx, "pre-"+o.verb())
}

// Diff runs the steps that change objects, for a session whose client is a dry run.
func (o *Operation) Diff(ctx context.Context) (Outputs, error) {
	// This ends the chart's worker, as the end of a call does.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := o.dryRun(ctx); err != nil {
		return Outputs{}, err
	}
	return o.outputs(), nil
}

func (o *Operation) outputs() Outputs {
	if o.Record == nil {
		return Outputs{}
	}
	return outputsOf(o.current, o.Record.Refs(inventory.Wanted))
}

func (o *Operation) whilePending(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := o.ensureRevision(ctx); err != nil || !o.isPending() {
			return err
		}
		return run(ctx)
	}
}

// onceApplied makes sure of the apply step first, since a call may find that the record has been lost since.
// It skips run if a hook has stopped the release before that step.
func (o *Operation) onceApplied(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := o.apply(ctx); err != nil || !o.Record.Attempt.Complete {
			return err
		}
		return run(ctx)
	}
}

// orStopRelease is a rollback's last try of a step at which Helm would stop.
// It marks the revision as failed, so that the later steps leave the release alone.
func (o *Operation) orStopRelease(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := run(ctx)
		if err == nil || step.IsUnfinished(err) {
			return err
		}
		if o.Record != nil && o.HasBegun() {
			// If this fails too, the next operation unlocks the release.
			_ = o.fail(ctx, &step.Error{Message: "Rollback failed"})
		}
		return err
	}
}

// isPending reports whether this operation has a revision under way.
func (o *Operation) isPending() bool {
	return o.HasBegun() && isAttempt(&o.Record.State, o.current) && o.current.Info.Status.IsPending()
}

// verb is the second half of the names of a pending revision's hook events.
func (o *Operation) verb() string {
	switch o.current.Info.Status {
	case helm.StatusPendingInstall:
		return "install"
	case helm.StatusPendingRollback:
		return "rollback"
	default:
		return "upgrade"
	}
}

func (o *Operation) await(ctx context.Context) error {
	ready := o.Client.Readiness(ctx)
	testsFor := func(ref kube.Ref) []kube.Test {
		tests := o.spec.WaitFor.TestsFor(ref)
		if o.awaitsReadiness(ref) {
			return slices.Insert(tests, 0, ready)
		}
		return tests
	}
	awaited := o.Record.Refs(func(entry *inventory.Entry) bool { return !entry.Dropped && testsFor(entry.Ref) != nil })
	return o.Await(ctx, awaited, func(live *kube.Object) error { return kube.PassesAll(live, testsFor(kube.RefOf(live))) })
}

func (o *Operation) awaitsReadiness(ref kube.Ref) bool {
	switch o.spec.Wait {
	case reconcile.WaitNone:
		return false
	case reconcile.WaitAll:
		return o.Client.NeedsReadiness(ref)
	default:
		return slices.Contains(awaitedByDefault, ref.GroupKind().String()) && o.Client.NeedsReadiness(ref)
	}
}
