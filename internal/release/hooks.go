package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	helm "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/identity"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
	"cfnkube/internal/reconcile"
)

// hookRunner runs the hooks of one revision by Helm's rules, each once.
type hookRunner struct {
	storage
	revision *revision
	// absent has the objects that lookAhead did not find.
	absent map[kube.Ref]bool
}

func (s storage) hooks(r *revision) hookRunner {
	return hookRunner{storage: s, revision: r, absent: map[kube.Ref]bool{}}
}

func (h hookRunner) hookPolicy() hookPolicy {
	release := "1/" + h.ID.Namespace + "/" + h.ID.Name + "/"
	resource := release + h.ID.Owner + "/"
	return hookPolicy{
		owner: h.Owner(), deleteContents: h.MayDeleteContents(),
		releasePrefix: release, resourcePrefix: resource, attemptPrefix: resource + h.Record.Attempt.ID + "/",
	}
}

func (h hookRunner) of(event string) []*helm.Hook {
	hooks := slices.DeleteFunc(slices.Clone(h.revision.Hooks), func(hook *helm.Hook) bool {
		return !slices.Contains(hook.Events, helm.HookEvent(event))
	})
	slices.SortStableFunc(hooks, func(a, b *helm.Hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	return hooks
}

func runKey(event string, position int) string { return fmt.Sprintf("%s/%d", event, position) }

// run takes an event's hooks as far as they can go now. Outcomes go on record before any hook
// loses its finalizer or is deleted, so a repeated call never takes a finished hook for one that has not run.
func (h hookRunner) run(ctx context.Context, event string) error {
	hooks, attempt := h.of(event), &h.Record.Attempt
	if attempt.Events[event] == inventory.EventTidied || len(hooks) == 0 {
		return nil
	}
	if attempt.Hooks == nil {
		attempt.Hooks = map[string]inventory.HookRun{}
	}
	var failure string
	var disposable []*helm.Hook
	lookedAt := 0
	for position, hook := range hooks {
		key := runKey(event, position)
		if _, ran := attempt.Hooks[key]; !ran {
			if position >= lookedAt {
				lookedAt = position + h.lookAhead(ctx, hooks[position:])
			}
			if err := h.execute(ctx, hook, key); err != nil {
				return step.Within("the "+event+" hook "+hook.Path, step.InPhase(key, err))
			}
		}
		policy := helm.HookSucceeded
		if failure = attempt.Hooks[key].Failure; failure != "" {
			policy = helm.HookFailed
		}
		if slices.Contains(hook.DeletePolicies, policy) {
			disposable = append(disposable, hook)
		}
		if failure != "" {
			break
		}
	}
	if attempt.Events[event] != inventory.EventEnded {
		h.setState(event, inventory.EventEnded)
		if err := h.Save(ctx); err != nil {
			return err
		}
	}
	if err := h.removeFinalizers(ctx); err != nil {
		return err
	}
	if err := h.delete(ctx, disposable, h.hookPolicy().mayDispose); err != nil {
		return err
	}
	if failure != "" {
		return step.Fail(step.Failed, "the %s hook %s", event, failure)
	}
	h.setState(event, inventory.EventTidied)
	return nil
}

func (h hookRunner) setState(event string, state inventory.EventState) {
	attempt := &h.Record.Attempt
	if attempt.Events == nil {
		attempt.Events = map[string]inventory.EventState{}
	}
	attempt.Events[event] = state
}

// mayRun reports whether a hook may hold a Job or a Pod.
func mayRun(hook *helm.Hook) bool {
	return hook.Kind == kube.JobKind.Kind || hook.Kind == kube.PodKind.Kind || strings.HasSuffix(hook.Kind, "List")
}

// lookAhead reads the next hooks' objects at once, and returns how many hooks it has covered.
// It stops at one that runs, which could change the objects of those after it. A failed read is left to the hook's turn.
func (h hookRunner) lookAhead(ctx context.Context, hooks []*helm.Hook) int {
	clear(h.absent)
	if last := slices.IndexFunc(hooks, mayRun); last >= 0 {
		hooks = hooks[:last+1]
	}
	if len(hooks) == 1 {
		return 1
	}
	refs, _ := h.refs(hooks)
	var mutex sync.Mutex
	_ = step.Each(refs, func(ref kube.Ref) error {
		live, err := h.Client.Get(ctx, ref)
		mutex.Lock()
		defer mutex.Unlock()
		h.absent[ref] = live == nil && err == nil
		return nil
	})
	return len(hooks)
}

// live returns a hook's object, or nil. What lookAhead has found out counts once, as the object is made next.
func (h hookRunner) live(ctx context.Context, desired *kube.Object) (*kube.Object, error) {
	if ref := kube.RefOf(desired); h.absent[ref] {
		delete(h.absent, ref)
		return nil, nil
	}
	return h.Client.Live(ctx, desired)
}

// execute records the hook's outcome once it has one.
func (h hookRunner) execute(ctx context.Context, hook *helm.Hook, key string) error {
	if step.OutOfTime(ctx) {
		return step.Unfinished("running the hook %s", hook.Path)
	}
	all, err := h.objectsOf(hook.Manifest)
	if err != nil {
		return err
	}
	h.useSecretsOf(h.revision)
	run := inventory.HookRun{Finished: step.BudgetOf(ctx).Now()}
	for _, desired := range all {
		live, err := h.start(ctx, hook, h.named(desired, hook), h.hookPolicy().attemptPrefix+key)
		if err != nil {
			return err
		}
		run.Started = live.GetCreationTimestamp().Time
		if verdict := h.JudgeHook(ctx, live); step.IsRetryable(verdict) {
			return verdict
		} else if verdict != nil {
			run.Failure = verdict.Error()
		}
	}
	h.Record.Attempt.Hooks[key] = run
	return nil
}

// named gives a hook with only a generateName the same name in every call of a revision.
func (h hookRunner) named(object *kube.Object, hook *helm.Hook) *kube.Object {
	object.SetName(cmp.Or(object.GetName(), h.generatedName(object.GetGenerateName(), hook)))
	return object
}

func (h hookRunner) generatedName(prefix string, hook *helm.Hook) string {
	suffix := identity.Digest(fmt.Sprint(h.ID.Owner, h.revision.Version, hook.Path, hook.Manifest))[:8]
	return prefix[:min(len(prefix), 55)] + suffix
}

// start returns the hook's object of this run, and makes it if there is none.
func (h hookRunner) start(ctx context.Context, hook *helm.Hook, desired *kube.Object, run string) (*kube.Object, error) {
	live, err := h.live(ctx, desired)
	if err != nil {
		return nil, err
	}
	switch decision := planHook(hook, live, run, h.hookPolicy()); decision.Action {
	case reconcile.Unchanged:
		return live, nil
	case reconcile.Refuse:
		return nil, decision.Err
	case reconcile.Recreate:
		isThatOne := func(current *kube.Object) bool { return current.GetUID() == live.GetUID() }
		if err := h.HookRemoval([]kube.Ref{kube.RefOf(live)}, isThatOne).Run(ctx); err != nil {
			return nil, err
		}
	}
	kube.Annotate(desired, runAnnotation, run)
	if kube.RefOf(desired).RunsOnce() {
		kube.AddFinalizer(desired)
	}
	return h.Client.Create(ctx, desired, h.WriteOptions())
}

func (h hookRunner) refs(hooks []*helm.Hook) ([]kube.Ref, error) {
	var all []*kube.Document
	for _, hook := range hooks {
		documents, err := kube.Parse([]byte(hook.Manifest))
		if err != nil || hook.Kind == kube.CRDKind.Kind {
			// One that does not parse was never made, and Helm never deletes a CRD.
			continue
		}
		for _, document := range documents {
			document.Name = cmp.Or(document.Name, h.generatedName(document.GenerateName, hook))
			all = append(all, document)
		}
	}
	placed, err := h.Client.PlaceApplied(all, h.ID.Namespace)
	return kube.RefsOf(placed), err
}

// delete removes the objects of the hooks that pass the test.
func (h hookRunner) delete(ctx context.Context, hooks []*helm.Hook, mayDelete func(*kube.Object) bool) error {
	refs, err := h.refs(hooks)
	if err != nil {
		return err
	}
	return h.HookRemoval(refs, mayDelete).Run(ctx)
}

func (h hookRunner) removeFinalizers(ctx context.Context) error {
	// The tests that have been run are on record.
	hasNone := func(hook *helm.Hook) bool { return !mayRun(hook) || isOnlyTest(hook) }
	refs, err := h.refs(slices.DeleteFunc(slices.Clone(h.revision.Hooks), hasNone))
	if err != nil {
		return err
	}
	return h.Client.RemoveFinalizers(ctx, append(refs, h.Record.Tests...), h.hookPolicy().made)
}

// report copies the attempt's outcomes into the revision, where `helm status` and other tools look.
func (h hookRunner) report(verb string) {
	for _, hook := range h.revision.Hooks {
		hook.LastRun = helm.HookExecution{}
	}
	for _, event := range []string{"pre-" + verb, "post-" + verb, testEvent} {
		for position, hook := range h.of(event) {
			run, ran := h.Record.Attempt.Hooks[runKey(event, position)]
			if !ran {
				break
			}
			hook.LastRun = helm.HookExecution{StartedAt: helmtime.Time{Time: run.Started}, CompletedAt: helmtime.Time{Time: run.Finished}, Phase: helm.HookPhaseSucceeded}
			if run.Failure != "" {
				hook.LastRun.Phase = helm.HookPhaseFailed
			}
		}
	}
}
