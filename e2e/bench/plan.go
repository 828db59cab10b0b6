package main

import (
	"fmt"
	"regexp"
	"slices"

	"cfnkube/e2e/inputs"
)

type verb string

const (
	create    verb = "create"
	drift     verb = "drift"
	status    verb = "status"
	listAll   verb = "list"
	diff      verb = "diff"
	updateOne verb = "update-one"
	updateAll verb = "update-all"
	rollback  verb = "rollback"
	remove    verb = "delete"
)

// A resource goes through the verbs in this order.
var everyVerb = []verb{create, drift, status, listAll, diff, updateOne, updateAll, rollback, remove}

// isCommandOnly reports whether the verb runs on the user's machine, and calls no handler.
func (v verb) isCommandOnly() bool { return v == diff || v == status }

// Our two contenders are named for their routes.
const (
	direct  = "direct"
	byRelay = "relay"
)

var bothRoutes = []string{direct, byRelay}

// work is what is measured on one input.
type work struct {
	inputs.Input
	verbs  []verb
	routes []string
	// alone leaves out the peers.
	alone bool
	// isWarmUp is set for work that is not counted.
	isWarmUp bool
}

// plan lists every input, with the verbs and routes of the default set. Most have none.
// A family's smaller sizes come first, and what leaves much in the cluster comes last.
func plan(realInputs []inputs.Input) (all []work) {
	add := func(verbs []verb, routes []string, some ...inputs.Input) {
		for _, input := range some {
			all = append(all, work{Input: input, verbs: verbs, routes: routes})
		}
	}
	onlyInFull := func(some ...inputs.Input) { add(nil, nil, some...) }
	withOneChange := []verb{create, drift, updateOne, remove}
	withRollback := []verb{create, updateAll, rollback, remove}
	onlyDirect := []string{direct}

	add(everyVerb, bothRoutes, inputs.Manifest(inputs.ConfigMaps, 20), inputs.Manifest(inputs.ConfigMaps, 200))
	add([]verb{create, drift, status, updateOne, remove}, bothRoutes, inputs.Manifest(inputs.ConfigMaps, 2000))
	for _, input := range realInputs {
		if input.Family == inputs.Prometheus {
			add([]verb{create, status, diff, updateAll, rollback, remove}, bothRoutes, input)
		} else {
			add(withRollback, onlyDirect, input)
		}
	}
	onlyInFull(inputs.Manifest(inputs.Mixed, 10))
	add(withOneChange, onlyDirect, inputs.Manifest(inputs.Mixed, 100))
	onlyInFull(inputs.Manifest(inputs.Mixed, 1000))
	add(everyVerb, bothRoutes, inputs.Chart(inputs.Mixed, 10))
	onlyInFull(inputs.Chart(inputs.Mixed, 100), inputs.Chart(inputs.Mixed, 1000), inputs.SlowHook(30))
	add(withOneChange, onlyDirect, inputs.CustomizedManifest(inputs.Mixed, 100, "Deployment"), inputs.CustomizedChart(100))
	onlyInFull(inputs.CustomizedManifest(inputs.Mixed, 1000, "Deployment"), inputs.CustomizedChart(1000))
	onlyInFull(inputs.Manifest(inputs.Large, 1))
	add(withOneChange, onlyDirect, inputs.Manifest(inputs.Large, 4))
	add(everyVerb, onlyDirect, inputs.Cluster(2))
	onlyInFull(inputs.Cluster(20), inputs.Cluster(200))
	onlyInFull(inputs.Get(inputs.ConfigMaps, 1))
	add(everyVerb, bothRoutes, inputs.Get(inputs.ConfigMaps, 100))
	onlyInFull(inputs.Get(inputs.ConfigMaps, 1000), inputs.Namespaces(6))
	add(withOneChange, onlyDirect, inputs.Namespaces(60))
	onlyInFull(inputs.Namespaces(600))

	atLimits := inputs.AtLimits(1)
	all = append(all, work{Input: atLimits[0], verbs: []verb{create, drift, updateAll, remove}, routes: []string{byRelay}, alone: true})
	onlyInFull(atLimits[1:]...)
	add([]verb{create, remove}, onlyDirect, inputs.Get(inputs.Large, 100))
	add(withOneChange, onlyDirect, inputs.Manifest(inputs.Mixed, 10).AmongDefinitions(300))
	onlyInFull(inputs.Chart(inputs.Mixed, 10).AmongDefinitions(300))
	return all
}

// matching gives each input the verbs and routes that match, and the verbs that those need.
func matching(all []work, pattern *regexp.Regexp) (chosen []work) {
	for _, w := range all {
		verbs, routes := map[verb]bool{create: true, remove: true}, []string(nil)
		for _, route := range bothRoutes {
			for _, v := range everyVerb {
				if pattern.MatchString(fmt.Sprint(w.Name(), " ", v, " ", route)) {
					verbs[v], routes = true, append(routes, route)
				}
			}
		}
		verbs[updateAll] = verbs[updateAll] || verbs[rollback]
		chosen = append(chosen, work{
			Input: w.Input, routes: slices.Compact(routes),
			verbs: slices.DeleteFunc(slices.Clone(everyVerb), func(v verb) bool { return !verbs[v] }),
		})
	}
	return chosen
}

func withoutEmpty(all []work) []work {
	return slices.DeleteFunc(all, func(w work) bool { return len(w.routes) == 0 })
}
