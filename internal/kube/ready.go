package kube

import (
	"cmp"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"cfnkube/internal/cfn/step"
)

// A Test judges a live object: nil if it passes, NotYet if it may later, and a failure if it never will.
// Its messages leave out the object's name.
type Test func(live *Object) error

// HasReadiness reports whether Ready could ever find the object wanting.
func (r Ref) HasReadiness() bool {
	return applyStage(r) >= workloads || r.GroupKind() == CRDKind ||
		r.Group == "" && (r.Kind == "Service" || r.Kind == "PersistentVolumeClaim")
}

// Ready is kstatus's judgement, except that a Job must finish and a load balancer must have an address.
func Ready(live *Object) error {
	paused, _, _ := unstructured.NestedBool(live.Object, "spec", "paused")
	switch kind := RefOf(live).GroupKind().String(); {
	case kind == "Job.batch":
		return Finished(live)
	case kind == "Deployment.apps" && paused,
		kind == "DaemonSet.apps" && text(live, "spec", "updateStrategy", "type") == "OnDelete":
		return nil
	case kind == "Service" && text(live, "spec", "type") == "LoadBalancer":
		if len(list(live, "spec", "externalIPs"))+len(list(live, "status", "loadBalancer", "ingress")) == 0 {
			return step.NotYet("its load balancer has no address")
		}
	case kind == "APIService.apiregistration.k8s.io":
		if available := Condition(live, "Available"); available.Status != "True" {
			return step.NotYet("not available: %s", available.Reason)
		}
	}
	result, err := status.Compute(withUsualStatus(live))
	switch {
	case err != nil:
		return step.NotYet("its status cannot be read")
	case result.Status == status.CurrentStatus:
		return nil
	case result.Status == status.FailedStatus && RefOf(live).GroupKind() != PodKind:
		return step.Fail(step.TimedOut, "%s", describeResult(live, result))
	default:
		// A Pod that cannot be scheduled counts as failed to kstatus, but an autoscaler may yet make room.
		return step.NotYet("%s", describeResult(live, result))
	}
}

// describeResult falls back on the reason, since a controller need not give a message.
func describeResult(live *Object, result *status.Result) string {
	reason := ""
	if len(result.Conditions) > 0 {
		reason = result.Conditions[0].Reason
	}
	return prose(live, cmp.Or(result.Message, reason, "not ready"))
}

// Finished passes a Job or Pod that has succeeded, and any other kind at once.
func Finished(live *Object) error {
	switch RefOf(live).GroupKind() {
	case JobKind:
		if failed := Condition(live, "Failed"); failed.Status == "True" {
			return step.Fail(step.Failed, "failed: %s", failed.Reason)
		}
		if Condition(live, "Complete").Status != "True" {
			return step.NotYet("not finished")
		}
	case PodKind:
		switch text(live, "status", "phase") {
		case "Succeeded":
		case "Failed":
			return step.Fail(step.Failed, "failed")
		default:
			return step.NotYet("not finished")
		}
	}
	return nil
}
