package kube

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"cfnkube/internal/kube/fields"
)

// derivedDefault is a member that the API server fills in from a sibling, and does not revise when that changes.
type derivedDefault struct {
	member, source string
	// isStale takes the source's new and old values, and the member's.
	isStale func(now, before, value any) bool
}

var (
	// Either name of a pod's service account brings the other back.
	podDefaults = []derivedDefault{
		{"serviceAccount", "serviceAccountName", nameChanges},
		{"serviceAccountName", "serviceAccount", nameChanges},
	}
	pullPolicyDefault = derivedDefault{"imagePullPolicy", "image", func(now, before, value any) bool {
		return value == pullPolicyFor(before) && value != pullPolicyFor(now)
	}}
	strategyDefault = derivedDefault{"rollingUpdate", "type", func(now, _, _ any) bool {
		return cmp.Or(asText(now), "RollingUpdate") != "RollingUpdate"
	}}
	// Without Egress among its types, a NetworkPolicy's egress rules do nothing.
	policyTypesDefault = derivedDefault{"policyTypes", "egress", func(now, before, _ any) bool {
		return fields.IsEmpty(now) != fields.IsEmpty(before)
	}}
)

func asText(value any) string {
	text, _ := value.(string)
	return text
}

func nameChanges(now, before, _ any) bool { return asText(now) != asText(before) }

func pullPolicyFor(image any) string {
	name, _, hasDigest := strings.Cut(asText(image), "@")
	_, tag, hasTag := strings.Cut(path.Base(name), ":")
	if tag == "latest" || !hasTag && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}

// staleDefaults returns the defaults in a live object that would be others, had it been created as desired.
// earlier is what was declared before: a source that is in neither is somebody else's, and stays as it is.
func staleDefaults(desired, live *Object, earlier fields.Set) (stale []fields.Path) {
	for _, found := range derivedDefaultsOf(live) {
		if found.isStaleIn(desired, live, earlier) && !found.memberPath().IsIn(desired.Object) {
			stale = append(stale, found.memberPath())
		}
	}
	return stale
}

// DropStaleDefaults is for an object that was read as live and then changed in memory.
// It removes the defaults that the change has outdated, unless an apply has declared them.
func DropStaleDefaults(changed, live *Object) {
	holders := fields.HoldersOf(live)
	applied := holders.Union(func(holder *fields.Holder) bool { return holder.IsApplyOf(holder.Manager) })
	for _, found := range derivedDefaultsOf(live) {
		member := found.memberPath()
		if !member.Differs(changed.Object, live.Object) && !applied.Has(member) && found.isStaleIn(changed, live, fields.SetOf(found.sourcePath())) {
			member.Remove(changed.Object)
		}
	}
}

// placedDefault is a derivedDefault in one map of an object.
type placedDefault struct {
	derivedDefault
	parent fields.Path
}

func (d placedDefault) memberPath() fields.Path { return d.parent.Member(d.member) }
func (d placedDefault) sourcePath() fields.Path { return d.parent.Member(d.source) }

func (d placedDefault) isStaleIn(desired, live *Object, earlier fields.Set) bool {
	now, isDeclared := d.sourcePath().Get(desired.Object)
	before, _ := d.sourcePath().Get(live.Object)
	value, exists := d.memberPath().Get(live.Object)
	return exists && (isDeclared || earlier.Has(d.sourcePath())) && d.isStale(now, before, value)
}

// derivedDefaultsOf leaves out Pods and Jobs, whose defaults cannot change.
func derivedDefaultsOf(live *Object) []placedDefault {
	spec := fields.Path{"f:spec"}
	switch RefOf(live).GroupKind().String() {
	case "Deployment.apps":
		return append(templateDefaults(live, spec), placedDefault{strategyDefault, spec.Member("strategy")})
	case "StatefulSet.apps", "DaemonSet.apps":
		return append(templateDefaults(live, spec), placedDefault{strategyDefault, spec.Member("updateStrategy")})
	case "ReplicaSet.apps", "ReplicationController":
		return templateDefaults(live, spec)
	case "CronJob.batch":
		return templateDefaults(live, spec.Member("jobTemplate").Member("spec"))
	case "PodTemplate":
		return templateDefaults(live, nil)
	case "NetworkPolicy.networking.k8s.io":
		return []placedDefault{{policyTypesDefault, spec}}
	default:
		return nil
	}
}

// templateDefaults takes the path of the map that holds a pod template.
func templateDefaults(live *Object, parent fields.Path) (found []placedDefault) {
	pod := parent.Member("template").Member("spec")
	for _, rule := range podDefaults {
		found = append(found, placedDefault{rule, pod})
	}
	for _, list := range []fields.Path{pod.Member("containers"), pod.Member("initContainers")} {
		containers, _ := list.Get(live.Object)
		for element := range fields.GuessShape(containers) {
			found = append(found, placedDefault{pullPolicyDefault, slices.Concat(list, fields.Path{element})})
		}
	}
	return found
}
