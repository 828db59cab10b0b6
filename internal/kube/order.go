package kube

import (
	"cmp"
	"fmt"
	"slices"
)

// A stage holds objects that need only those of earlier stages.
type stage int

const (
	containers stage = iota
	roles
	settings
	workloads
	// Routes and custom resources often have finalizers that a workload must clear.
	served
	// A webhook or aggregated API whose pods are not up yet would refuse what follows it.
	extensions
)

var stages = map[string]stage{
	"Namespace": containers, "CustomResourceDefinition": containers,

	"Role": roles, "ClusterRole": roles, "ServiceAccount": roles, "ResourceQuota": roles, "LimitRange": roles,
	"PriorityClass": roles, "RuntimeClass": roles, "IngressClass": roles, "StorageClass": roles, "CSIDriver": roles,

	"RoleBinding": settings, "ClusterRoleBinding": settings, "Secret": settings, "ConfigMap": settings, "Service": settings,
	"NetworkPolicy": settings, "PersistentVolume": settings, "PersistentVolumeClaim": settings,

	"Ingress": served,

	"APIService": extensions, "MutatingWebhookConfiguration": extensions, "ValidatingWebhookConfiguration": extensions,
	"MutatingAdmissionPolicyBinding": extensions, "ValidatingAdmissionPolicyBinding": extensions,
}

func applyStage(ref Ref) stage {
	if ref.IsCustom() {
		return served
	}
	if known, ok := stages[ref.Kind]; ok {
		return known
	}
	return workloads
}

// removeStage differs in one kind: pods want their Service to exist before them, but a load balancer
// must go while its controller still runs.
func removeStage(ref Ref) stage {
	if ref.Group == "" && ref.Kind == "Service" {
		return served
	}
	return applyStage(ref)
}

// RemovalPhase names the wait for the object's stage to go.
func RemovalPhase(ref Ref) string { return fmt.Sprint("removal-", removeStage(ref)) }

// RemovalStages sorts items into the order of deletion, and returns them in groups that may go at once.
func RemovalStages[T any](items []T, refOf func(T) Ref) [][]T {
	of := func(item T) stage { return removeStage(refOf(item)) }
	latestFirst := func(a, b T) int { return cmp.Compare(of(b), of(a)) }
	return Grouped(slices.SortedStableFunc(slices.Values(items), latestFirst), of)
}

// IsExtension reports whether the object can make the API server refuse other objects, as a webhook can.
func (r Ref) IsExtension() bool { return applyStage(r) == extensions }

// group is what neighbours must share to be applied at once.
type group struct {
	stage stage
	// kind is set for one that goes alone.
	kind string
}

func groupOf(document *Document) group {
	// A claim that came a moment before its volume would get a new one from its class.
	if document.Kind == "PersistentVolume" {
		return group{settings, document.Kind}
	}
	return group{stage: applyStage(document.Ref)}
}

// Staged sorts objects into the order of application and returns them in groups that may go at once.
func Staged(all []*Document) [][]*Document {
	earliestFirst := func(a, b *Document) int { return cmp.Compare(applyStage(a.Ref), applyStage(b.Ref)) }
	return Grouped(slices.SortedStableFunc(slices.Values(all), earliestFirst), groupOf)
}

// InHelmsOrder is Staged for objects that Helm has sorted by kind, and keeps that order.
// Helm's kinds go back and forth between the stages, so a group lasts until an object may need one of its members.
func InHelmsOrder(all []*Document) [][]*Document {
	var groups [][]*Document
	var previous group
	for i, document := range all {
		next := groupOf(document)
		if document.IsCustom() {
			// Its webhook may look for an object of the kind before it.
			next.kind = document.Kind
		}
		if i == 0 || !next.mayJoin(previous) {
			groups = append(groups, nil)
		}
		previous = next
		groups[len(groups)-1] = append(groups[len(groups)-1], document)
	}
	return groups
}

// mayJoin reports whether an object can be applied together with the one before it.
// Within a group the stages only fall, so it then needs none of the other members either.
func (g group) mayJoin(previous group) bool {
	areOrdinary := g.kind == "" && previous.kind == "" && previous.stage <= workloads
	return g == previous || areOrdinary && g.stage < previous.stage
}

// Grouped cuts a list wherever the key changes.
func Grouped[T any, K comparable](all []T, key func(T) K) [][]T {
	var groups [][]T
	for i, item := range all {
		if i == 0 || key(item) != key(all[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], item)
	}
	return groups
}

// LastOfEach keeps the later of two objects with one name, as kubectl and Helm 4 do, in the place of the earlier.
func LastOfEach(documents []*Document) []*Document {
	var kept []*Document
	places := map[Ref]int{}
	for _, document := range documents {
		if place, isRepeated := places[document.Ref]; isRepeated {
			kept[place] = document
			continue
		}
		places[document.Ref] = len(kept)
		kept = append(kept, document)
	}
	return kept
}
