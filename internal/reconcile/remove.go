package reconcile

import (
	"context"
	"slices"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/inventory"
	"cfnkube/internal/kube"
)

// Removal takes objects away in the reverse of the order of application.
// It waits for each stage to be gone before it starts the next, so that a controller outlives what it must clean up.
type Removal struct {
	*Session
	policy Policy
	// open returns the entries that have yet to be dealt with. Detaching claims adds to them.
	open    func() []*inventory.Entry
	markOf  func(live *kube.Object, entry *inventory.Entry) inventory.Mark
	entries map[kube.Ref]*inventory.Entry
}

// Pruning removes what has left the manifest or chart.
func (s *Session) Pruning() *Removal { return s.removalOf(s.policy(), inventory.Dropped) }

// Teardown removes the objects that pass the test, as the resource is being deleted.
func (s *Session) Teardown(test func(*inventory.Entry) bool) *Removal {
	policy := s.policy()
	policy.Deleting = true
	return s.removalOf(policy, test)
}

func (s *Session) removalOf(policy Policy, test func(*inventory.Entry) bool) *Removal {
	isDone := func(entry *inventory.Entry) bool {
		// What an earlier attempt deleted, or left to a taker, may yet have to be put back.
		mayReturn := entry.Found != nil
		return !test(entry) || entry.RemovedBy == policy.Attempt || entry.IsSettled() && !mayReturn
	}
	return &Removal{
		Session: s, policy: policy, entries: s.Record.Entries(),
		open:   func() []*inventory.Entry { return slices.DeleteFunc(slices.Clone(s.Record.Inventory), isDone) },
		markOf: func(live *kube.Object, entry *inventory.Entry) inventory.Mark { return s.MarkOf(live, entry) },
	}
}

// HookRemoval removes those of a release's hook objects that pass the test. They have no entry in the record and no mark.
func (s *Session) HookRemoval(refs []kube.Ref, mayDelete func(live *kube.Object) bool) *Removal {
	var entries []*inventory.Entry
	for _, ref := range refs {
		entries = append(entries, &inventory.Entry{Ref: ref})
	}
	policy := s.policy()
	policy.Hooks, policy.Deleting = true, s.deleting
	return &Removal{
		Session: s, policy: policy,
		open: func() []*inventory.Entry {
			return slices.DeleteFunc(slices.Clone(entries), func(entry *inventory.Entry) bool { return entry.RemovedBy != "" })
		},
		markOf: func(live *kube.Object, _ *inventory.Entry) inventory.Mark {
			if !mayDelete(live) {
				return inventory.Mark{}
			}
			return inventory.Mark{Owner: policy.Owner, Created: true}
		},
	}
}

func stagesOf(entries []*inventory.Entry) [][]*inventory.Entry {
	return kube.RemovalStages(entries, func(entry *inventory.Entry) kube.Ref { return entry.Ref })
}

// Run takes the removal as far as it can go now. Call it until it answers nil.
func (r *Removal) Run(ctx context.Context) error {
	if open := r.open(); r.awaitsRemoval && len(open) > 0 {
		// While one stage is polled, the later ones are not read each time.
		stage := stagesOf(open)[0]
		if err := r.runStage(ctx, stage, r.readAhead(ctx, stage)); err != nil {
			return err
		}
	}
	ahead := r.readAhead(ctx, r.open())
	for open := r.open(); len(open) > 0; open = r.open() {
		if err := r.runStage(ctx, stagesOf(open)[0], ahead); err != nil {
			r.awaitsRemoval = true
			return err
		}
	}
	r.awaitsRemoval = false
	return nil
}

// runStage gives one answer for all objects of the stage.
func (r *Removal) runStage(ctx context.Context, stage []*inventory.Entry, ahead *kube.Snapshot) error {
	answers := r.removeStage(ctx, stage, ahead)
	answer := step.Watched(step.Worst(answers), step.LastWatch(answers))
	return step.InPhase(kube.RemovalPhase(stage[0].Ref), answer)
}

// RunWithoutWaiting is a rollback's last try. It goes on past a stage that is not gone, and answers for each object that is left.
func (r *Removal) RunWithoutWaiting(ctx context.Context) error {
	var answers []error
	for _, stage := range stagesOf(r.open()) {
		answers = append(answers, r.removeStage(ctx, stage, r.readAhead(ctx, stage))...)
	}
	return step.Join(answers...)
}

// readAhead leaves out what it cannot read. The read at the object's turn then says why.
func (r *Removal) readAhead(ctx context.Context, entries []*inventory.Entry) *kube.Snapshot {
	var targets []kube.Target
	for _, entry := range entries {
		// What a container holds is judged together with it. Of a CRD that is on its way out the metadata will do.
		if !entry.IsContainer() || entry.Deleted && entry.GroupKind() == kube.CRDKind {
			target := entry.Target()
			target.NeedsWhole = needsWholeObject(entry)
			targets = append(targets, target)
		}
	}
	ahead, _ := r.Client.Snapshot(ctx, targets, kube.MetadataOnly)
	return ahead
}

func (r *Removal) removeStage(ctx context.Context, stage []*inventory.Entry, ahead *kube.Snapshot) []error {
	var due, all []*task
	for _, entry := range stage {
		due = append(due, &task{entry: entry, policy: r.policy.forEntry(entry)})
	}
	for tasks := range batchesOf(due, longestBatch) {
		if step.OutOfTime(ctx) || r.Record.IsStale() {
			return append(answersOf(all), step.Unfinished("deleting %s", tasks[0].entry.Ref))
		}
		r.remove(ctx, tasks, ahead)
		r.remove(ctx, r.outdated(tasks), nil)
		if r.isDryRun() {
			r.noteOutcomes(ctx, tasks)
		}
		for _, t := range tasks {
			if t.err == nil && !hasDependentsToAwait(t) {
				r.settle(t)
			}
			// A stage can be large, and only the outcome is needed from here on.
			t.seen = Observed{}
		}
		all = append(all, tasks...)
	}
	answers := answersOf(all)
	if step.Worst(answers) != nil {
		return answers
	}
	return []error{r.awaitDependents(ctx, all)}
}

func (r *Removal) remove(ctx context.Context, tasks []*task, ahead *kube.Snapshot) {
	r.each(tasks, func(t *task) error { return r.plan(ctx, t, ahead) })
	if deleting := withAction(tasks, Delete); len(deleting) > 0 {
		failAll(deleting, r.detachClaims(ctx, deleting))
	}
	var recorded []*task
	for _, t := range tasks {
		r.Notes.Add(t.decision.Note)
		if t.err == nil && !t.policy.Hooks && prepareEntry(t) {
			recorded = append(recorded, t)
		}
	}
	if len(recorded) > 0 {
		failAll(recorded, r.Save(ctx))
	}
	r.each(tasks, func(t *task) error { return step.AsBlocked(r.carryOut(ctx, t)) })
}

// needsWholeObject picks the objects of which even a plain deletion needs more than the metadata, or may need to write them.
func needsWholeObject(entry *inventory.Entry) bool {
	return entry.RunsOnce() || entry.GroupKind() == kube.StatefulSetKind
}

// mayGoByMetadata is false if a deletion has to write the object, or to look into it.
func mayGoByMetadata(live *kube.Object) bool {
	return !kube.HasFinalizer(live) && (!kube.RefOf(live).IsContainer() || kube.IsTerminating(live))
}

// plan goes by what was read ahead if the object is simply to be deleted, and otherwise reads it afresh.
func (r *Removal) plan(ctx context.Context, t *task, ahead *kube.Snapshot) error {
	live, wasRead := ahead.Take(t.entry.Ref)
	if wasRead && (live == nil || mayGoByMetadata(live)) {
		err := r.planFor(ctx, t, live)
		if t.wasReadAhead = t.decision.Action == Delete; err != nil || live == nil || t.wasReadAhead {
			return err
		}
	}
	live, err := r.Client.Get(ctx, t.entry.Ref)
	if err != nil {
		return err
	}
	return r.planFor(ctx, t, live)
}

func (r *Removal) planFor(ctx context.Context, t *task, live *kube.Object) (err error) {
	if err := r.observe(ctx, t, live); err != nil {
		return err
	}
	decision := planDelete(t.seen, t.entry, t.policy)
	// Looking into a Namespace takes a request for every kind, so look only if nothing else keeps it.
	if decision.Action == Delete && t.entry.IsContainer() && t.seen.Live.GetDeletionTimestamp() == nil && !t.policy.DeleteContents {
		if t.seen.Contents, err = r.Client.Contents(ctx, t.seen.Live); err != nil {
			return err
		}
		decision = planDelete(t.seen, t.entry, t.policy)
	}
	t.decision = decision
	return nil
}

// prepareEntry puts into the entry what a later call must know once the object has lost our mark, or has gone.
// It reports whether that has to be saved before the write.
func prepareEntry(t *task) (mustSave bool) {
	entry, live := t.entry, t.seen.Live
	switch t.decision.Action {
	case Delete:
		mustSave = !entry.Deleted && (entry.IsCustom() || entry.Found != nil)
		entry.Deleted, entry.HadPatches = true, len(inventory.PatchManagers(live)) > 0
		if entry.IsCustom() {
			entry.UID = live.GetUID()
		}
	case HandBack, PutBack, Keep:
		if mustSave = live != nil && entry.UID != live.GetUID(); mustSave {
			entry.UID = live.GetUID()
		}
	case Reattach:
		// The entry stays for a rollback of this attempt, which would detach the claim again.
		entry.DroppedBy = t.policy.Attempt
	}
	return mustSave
}

func (r *Removal) carryOut(ctx context.Context, t *task) error {
	switch t.decision.Action {
	case Delete:
		note, err := r.Client.Delete(ctx, t.seen.Live)
		r.Notes.Add(note)
		return err
	case PutBack:
		return r.putBack(ctx, t)
	case UndoTaking:
		return r.undoTaking(ctx, t)
	case Keep, HandBack, Reattach:
		if t.policy.Hooks {
			return nil
		}
		return r.remark(ctx, t)
	default:
		return nil
	}
}

// remark leaves an object in the cluster, with the mark that was decided on and without our finalizer.
func (r *Removal) remark(ctx context.Context, t *task) error {
	live, mark := t.seen.Live, t.decision.Mark
	leavesPredecessor := r.Predecessor.marksObjects() && mark.Owner != t.policy.Owner
	if mark.IsOn(live) && !kube.HasFinalizer(live) && !leavesPredecessor {
		return nil
	}
	mark.Replace(live)
	kube.DropFinalizer(live)
	if leavesPredecessor {
		kube.RemoveAnnotation(live, r.Predecessor.Annotation)
	}
	if t.decision.Action == Reattach {
		kube.Attach(live, t.entry.Detached.Owner, t.seen.ReturnedOwner)
	}
	_, err := r.writeMarked(ctx, live)
	return err
}

func (r *Removal) settle(t *task) {
	t.entry.RemovedBy = t.policy.Attempt
	// As with Helm, what is kept for its policy is no longer the resource's concern.
	t.entry.Kept = t.decision.Action == Keep && t.decision.Mark.Kept != inventory.KeptForPolicy
}
