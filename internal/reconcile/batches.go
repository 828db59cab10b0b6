package reconcile

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/kube"
)

// batchLength keeps the client busy for a few rounds. A call can yield between two batches.
func (s *Session) batchLength() int { return 4 * s.Client.AtOnce() }

// longestBatch is for deletions, which cost the handler little.
const longestBatch = 1024

// Desired is the objects of a manifest or chart, and the way to apply them.
type Desired struct {
	// Groups are applied in order. The objects of one group go at once.
	Groups [][]*kube.Document
	// Apply returns an answer for each object of the batch.
	Apply func(ctx context.Context, batch []*kube.Object) []error
}

// batches yields the documents that pass the test, in batches that do not span groups.
func (s *Session) batches(desired Desired, test func(*kube.Document) bool) iter.Seq[[]*kube.Document] {
	entries := s.Record.Entries()
	weightOf := func(document *kube.Document) int { return max(document.Weight(), entries[document.Ref].Weight()/2) }
	return func(yield func([]*kube.Document) bool) {
		for _, group := range desired.Groups {
			picked := slices.DeleteFunc(slices.Clone(group), func(document *kube.Document) bool { return !test(document) })
			for batch := range kube.Batches(picked, s.batchLength(), weightOf) {
				if !yield(batch) {
					return
				}
			}
		}
	}
}

func (d Desired) apply(ctx context.Context, batch []*kube.Document) []error {
	objects, err := kube.ObjectsOf(batch)
	if err != nil {
		return slices.Repeat([]error{err}, len(batch))
	}
	return d.Apply(ctx, objects)
}

// ApplyAll gives every object its turn, going on from where the last call stopped.
// An update stops at the first object that fails. A rollback puts that one off, for RetryDeferred.
func (s *Session) ApplyAll(ctx context.Context, desired Desired) error {
	if s.isDryRun() {
		desired.Apply = s.pastRefusals(desired.Apply)
	}
	attempt := &s.Record.Attempt
	all := slices.Concat(desired.Groups...)
	if err := s.surveyOnce(ctx, all[min(attempt.Applied, len(all)):]); err != nil && !attempt.Undoing {
		return err
	}
	turns := make(map[*kube.Document]int, len(all))
	for i, document := range all {
		turns[document] = i + 1
	}
	entries := s.Record.Entries()
	isDue := func(document *kube.Document) bool {
		// An entry loses its Version if its document changes after the survey.
		needsNothing := s.survey.untouched[document.Ref] && entries[document.Ref].Version != ""
		return turns[document] > attempt.Applied && !needsNothing
	}
	for batch := range s.batches(desired, isDue) {
		if step.OutOfTime(ctx) {
			return step.Unfinished("applied %d objects so far", attempt.Applied)
		}
		answers := desired.apply(ctx, batch)
		if err := step.Worst(answers); err != nil && (!attempt.Undoing || s.Record.IsStale()) {
			return step.InPhase(fmt.Sprint("applied-", attempt.Applied), err)
		}
		for i, answer := range answers {
			if answer != nil {
				attempt.Deferred = append(attempt.Deferred, batch[i].Ref)
			}
		}
		attempt.Applied = turns[batch[len(batch)-1]]
	}
	s.noteIdleRules(all)
	attempt.Applied, attempt.Complete = len(all), true
	s.survey = survey{}
	return s.Save(ctx)
}

// RetryDeferred applies what a rollback has put off. It comes after pruning, which may have removed the
// obstacle: a webhook that the update added, or an object that used up a quota.
func (s *Session) RetryDeferred(ctx context.Context, desired Desired) error {
	attempt := &s.Record.Attempt
	deferred := map[kube.Ref]bool{}
	for _, ref := range attempt.Deferred {
		deferred[ref] = true
	}
	var failures []error
	for batch := range s.batches(desired, func(document *kube.Document) bool { return deferred[document.Ref] }) {
		if step.OutOfTime(ctx) {
			failures = append(failures, step.Unfinished("%d objects are left to roll back", len(attempt.Deferred)))
			break
		}
		for i, answer := range desired.apply(ctx, batch) {
			deferred[batch[i].Ref] = answer != nil
			failures = append(failures, answer)
		}
	}
	attempt.Deferred = slices.DeleteFunc(attempt.Deferred, func(ref kube.Ref) bool { return !deferred[ref] })
	return step.Join(failures...)
}

// Placer puts the objects of one manifest into their namespaces.
// In a rollback it goes by the inventory, so that a kind which is no longer served fails only its own objects.
func (s *Session) Placer(all []*kube.Document) kube.Placer {
	placer := s.Client.Placer(all)
	if s.Record != nil && (s.IsRollback() || s.deleting && s.Record.Attempt.Undoing) {
		for _, entry := range s.Record.Inventory {
			placer.Assume(entry.GroupKind(), entry.Namespace != "")
		}
	}
	return placer
}
