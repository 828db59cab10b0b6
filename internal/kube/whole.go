package kube

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/kube/fields"
)

var (
	// Server-side apply cannot address an item whose key is repeated or missing.
	badListKey = regexp.MustCompile(`duplicate entries for key|associative list`)
	// These are about the live object and its managedFields. The last comes of an entry whose API version lacks a field.
	badLiveObject = regexp.MustCompile(`failed to (create typed live object|create manager for existing fields|decode managed fields|prune fields|convert (old|new) object: )|field not declared in schema`)
	// A create or update drops a null that a custom resource's schema does not allow. An apply keeps it.
	badNull = regexp.MustCompile(`in body must be of type [\w,-]+: "null"`)
)

// isBeyondApply reports whether server-side apply has refused what a create or an update may accept.
func isBeyondApply(err error, leaveOutUnknown bool) bool {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	if !isRefusal {
		return false
	}
	// An aggregated API need not offer apply at all.
	if apierrors.IsUnsupportedMediaType(err) {
		return true
	}
	message := refusal.Status().Message
	if strings.Contains(message, "failed to create typed patch object") {
		return badListKey.MatchString(message) || leaveOutUnknown && strings.Contains(message, "field not declared in schema")
	}
	return isAboutLiveObject(err) || badNull.MatchString(message) || leaveOutUnknown && hasUnknownField(err)
}

func isAboutLiveObject(err error) bool {
	return badLiveObject.MatchString(err.Error()) && !strings.Contains(err.Error(), "failed to create typed patch object")
}

// mayOverflow reports whether an object has a number that server-side apply could cut to 32 bits without a word.
func mayOverflow(object *Object) bool {
	return scheme.Scheme.Recognizes(object.GroupVersionKind()) && hasLeaf(object.Object, func(leaf any) bool {
		whole, _ := leaf.(int64)
		fraction, _ := leaf.(float64)
		return max(math.Abs(float64(whole)), math.Abs(fraction)) > math.MaxInt32
	})
}

func hasUnknownField(err error) bool {
	return err != nil && strings.Contains(err.Error(), "strict decoding error")
}

func isInvalid(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) }

// faultyFields returns the fields that failed validation. There are none if a change is simply not allowed.
func faultyFields(err error) []string {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	if !isRefusal || !apierrors.IsInvalid(err) || refusal.Status().Details == nil || touchesImmutable(err) {
		return nil
	}
	var faulty []string
	for _, cause := range refusal.Status().Details.Causes {
		faulty = append(faulty, cause.Field)
	}
	return faulty
}

// writeWhole does an apply's work by a create, or by an update under the live object's resourceVersion.
func (w *write) writeWhole(ctx context.Context, plan *fieldPlan) (result *Object, err error) {
	if w.live == nil {
		result, err = w.create(ctx, WholeManager)
	} else {
		result, err = w.update(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	return w.holdByApply(ctx, result)
}

func (w *write) create(ctx context.Context, manager string) (*Object, error) {
	return w.validating(func(validation string) (*Object, error) {
		return w.endpoint.Create(ctx, w.sent, metav1.CreateOptions{FieldManager: manager, FieldValidation: validation, DryRun: w.dryRun()})
	})
}

func (w *write) update(ctx context.Context, plan *fieldPlan) (*Object, error) {
	merged := &Object{Object: fields.Merge(w.live.Object, w.sent.Object, plan.holders, w.Manager)}
	for _, path := range w.Remove.Paths() {
		path.Remove(merged.Object)
	}
	if plan.relabels {
		for _, holder := range plan.holders {
			holder.APIVersion = merged.GetAPIVersion()
		}
	}
	merged.SetManagedFields(plan.holders.Entries())
	return w.validating(func(validation string) (*Object, error) {
		return w.endpoint.Update(ctx, merged, metav1.UpdateOptions{FieldManager: WholeManager, FieldValidation: validation, DryRun: w.dryRun()})
	})
}

// validating sends strictly first, since only a refusal names the unknown fields.
func (w *write) validating(send func(validation string) (*Object, error)) (*Object, error) {
	result, refusal := send(metav1.FieldValidationStrict)
	if !w.LeaveOutUnknown || !hasUnknownField(refusal) {
		return result, refusal
	}
	result, err := send(metav1.FieldValidationIgnore)
	if unknown, isExplained := errors.AsType[*step.Error](w.client.explainWrite(w.sent, refusal)); isExplained && err == nil {
		w.note("Left out of " + unknown.Message + ".")
	}
	return result, err
}

// holdByApply gives the declared fields of an object that was written whole to the manager's apply.
// That takes a write of its own, as an update's changes always go to an update's entry.
func (w *write) holdByApply(ctx context.Context, written *Object) (*Object, error) {
	result, isSame := heldByApply(written, w.sent, w.Manager)
	if isSame || w.DryRun {
		return result, nil
	}
	// A controller is likely to write the status just now.
	changed := result
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, refusal := w.endpoint.Update(ctx, changed, metav1.UpdateOptions{FieldManager: WholeManager})
		if !apierrors.IsConflict(refusal) {
			return refusal
		}
		current, err := w.endpoint.Get(ctx, written.GetName(), metav1.GetOptions{})
		if err == nil && current.GetUID() == written.GetUID() {
			changed, _ = heldByApply(current, w.sent, w.Manager)
		}
		return refusal
	})
	return result, err
}

// heldByApply returns a copy of the object in which the manager's apply holds what was sent, and no more.
func heldByApply(object, sent *Object, manager string) (result *Object, isSame bool) {
	holders := fields.HoldersOf(object)
	declared := fields.Declared(sent.Object, holders.Shape())
	rest := slices.DeleteFunc(slices.Clone(holders), func(holder *fields.Holder) bool { return holder.Manager == WholeManager })
	held := fields.Applied(object, manager)
	isSame = len(rest) == len(holders) && slices.EqualFunc(held.Paths(), declared.Paths(), slices.Equal)

	ours, rest := rest.WithApplyOf(manager, object.GetAPIVersion())
	ours.Fields, ours.APIVersion = fields.Set{}, object.GetAPIVersion()
	ours.Take(declared)
	result = object.DeepCopy()
	result.SetManagedFields(rest.Entries())
	return result, isSame
}
