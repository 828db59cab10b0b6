package handlers

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
)

type tree = map[string]any

// author writes random valid objects. Two that it writes under one name differ in no immutable field.
type author struct{ *rand.Rand }

// omitted is a value that is left out, together with its key.
type omitted struct{}

func (a author) oneOf(choices ...any) any { return choices[a.IntN(len(choices))] }

// maybe also gives the key without a value, as a chart's template does when it has nothing to put there.
func (a author) maybe(choices ...any) any {
	if a.IntN(2) == 0 {
		return a.oneOf(omitted{}, omitted{}, omitted{}, nil)
	}
	return a.oneOf(choices...)
}

// some returns any number of the items, in any order.
func (a author) some(items ...any) []any {
	a.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:a.IntN(len(items)+1)]
}

func (a author) atLeastOne(items ...any) []any {
	if chosen := a.some(items...); len(chosen) > 0 {
		return chosen
	}
	return items[:1]
}

// rarely adds an item that server-side apply cannot express, but not so often that most objects have one.
func (a author) rarely(items []any, item any) []any {
	if a.IntN(8) == 0 {
		return append(items, item)
	}
	return items
}

func (a author) word() any { return a.oneOf("red", "green", "blue") }

func (a author) words() tree {
	return tree{"a": a.oneOf(a.word(), omitted{}), "b": a.oneOf(a.word(), omitted{}), "c": a.oneOf(a.word(), omitted{}, nil)}
}

func (a author) container(name string) tree {
	env := a.some(
		tree{"name": "A", "value": a.word()},
		a.oneOf(tree{"name": "B", "value": a.word()}, tree{"name": "B", "valueFrom": tree{"fieldRef": tree{"fieldPath": "metadata.name"}}}),
		tree{"name": "C", "value": a.maybe("$(A)")},
	)
	ports := a.some(
		tree{"name": "dns", "containerPort": 53, "protocol": a.maybe("TCP")},
		tree{"name": "dns-udp", "containerPort": 53, "protocol": "UDP"},
		tree{"name": a.oneOf("http", "web"), "containerPort": 8080},
	)
	probe := a.maybe(tree{"httpGet": tree{"port": 8080}}, tree{"exec": tree{"command": []any{"true"}}, "periodSeconds": 5}, tree{"tcpSocket": tree{"port": 53}})
	return tree{
		"name": name, "image": a.oneOf("app:1", "app:2", "app:latest", "host:5000/app"), "imagePullPolicy": a.maybe("Never", "Always"),
		"args":  a.maybe(a.some("-a", "-b", "-a")),
		"env":   a.maybe(a.rarely(env, tree{"name": "A", "value": "again"})),
		"ports": a.maybe(a.rarely(ports, tree{"name": "metrics", "containerPort": 8080})), "livenessProbe": probe,
		"volumeMounts":    a.maybe(a.some(tree{"name": "data", "mountPath": "/a"}, tree{"name": "data", "mountPath": "/b", "readOnly": a.maybe(true, false)})),
		"resources":       a.maybe(tree{}, tree{"limits": tree{"cpu": a.oneOf("0.5", 1)}}, tree{"requests": tree{"memory": "64Mi"}}),
		"securityContext": a.maybe(tree{}, tree{"runAsUser": 1000}),
	}
}

func (a author) podTemplate(restartPolicy any) tree {
	volume := a.oneOf(tree{}, tree{"emptyDir": tree{}}, tree{"emptyDir": tree{"medium": "Memory"}}, tree{"configMap": tree{"name": a.word()}}, tree{"secret": tree{"secretName": a.word()}}).(tree)
	volume["name"] = "data"
	spread := func(when string) tree {
		return tree{"topologyKey": "zone", "whenUnsatisfiable": when, "maxSkew": a.oneOf(1, 2)}
	}
	aliases := a.some(tree{"ip": "10.0.0.1", "hostnames": []any{a.word()}}, tree{"ip": "10.0.0.2", "hostnames": []any{"db"}})
	return tree{
		"metadata": tree{"labels": tree{"app": "it"}, "annotations": a.maybe(a.words())},
		"spec": tree{
			"containers": append(a.some(a.container("side")), a.container("main")), "volumes": []any{volume}, "restartPolicy": restartPolicy,
			"serviceAccountName": a.maybe(a.word()), "nodeSelector": a.maybe(a.words()),
			"imagePullSecrets":          a.maybe(a.rarely(a.some(tree{"name": "one"}, tree{"name": "two"}), tree{"name": ""})),
			"tolerations":               a.maybe(a.some(tree{"key": "a", "operator": "Exists"}, tree{"key": "b", "value": a.word()})),
			"hostAliases":               a.maybe(a.rarely(aliases, tree{"ip": "10.0.0.1", "hostnames": []any{"again"}})),
			"topologySpreadConstraints": a.maybe(a.some(spread("DoNotSchedule"), spread("ScheduleAnyway"))),
		},
	}
}

func (a author) workload(strategy string, choices ...any) tree {
	return tree{"selector": tree{"matchLabels": tree{"app": "it"}}, "template": a.podTemplate(omitted{}), strategy: a.maybe(append(choices, tree{}, tree{"type": "RollingUpdate"})...)}
}

func (a author) service() tree {
	ports := a.atLeastOne(
		tree{"name": "dns", "port": 53, "targetPort": a.maybe(5353, "dns")},
		tree{"name": "dns-udp", "port": 53, "protocol": "UDP"},
		tree{"name": "web", "port": a.oneOf(80, 443)},
	)
	return tree{"ports": ports, "type": a.maybe("ClusterIP", "NodePort", "LoadBalancer"), "selector": a.maybe(a.words()), "sessionAffinity": a.maybe("ClientIP")}
}

func (a author) autoscaler() tree {
	metric := func(name string) tree {
		return tree{"type": "Resource", "resource": tree{"name": name, "target": tree{"type": "Utilization", "averageUtilization": a.oneOf(50, 70)}}}
	}
	return tree{
		"scaleTargetRef": tree{"apiVersion": "apps/v1", "kind": "Deployment", "name": "it"}, "minReplicas": a.maybe(2), "maxReplicas": a.oneOf(3, 5),
		"metrics": a.maybe(a.atLeastOne(metric("cpu"), metric("memory"))), "behavior": a.maybe(tree{"scaleDown": tree{"stabilizationWindowSeconds": a.oneOf(60, 120)}}),
	}
}

func (a author) networkPolicy() tree {
	rule := func(port int) tree { return tree{"ports": []any{tree{"port": port}}} }
	return tree{"podSelector": a.oneOf(tree{}, tree{"matchLabels": tree{"app": a.word()}}), "ingress": a.maybe(a.some(rule(80), tree{})), "egress": a.maybe(a.some(rule(53), rule(443)))}
}

// gadgetDefinition has each kind of list and map that a schema can declare.
const gadgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                keyed:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, zone]
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, zone: {type: string, default: a}, color: {type: string}, size: {type: integer, default: 1}}
                port: {x-kubernetes-int-or-string: true}
                set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                atomic: {type: array, items: {type: string}}
                whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                nested: {type: object, properties: {color: {type: string}, inner: {type: object, properties: {color: {type: string}}}}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

func (a author) gadget() tree {
	return tree{
		"keyed": a.maybe(a.some(tree{"name": "x", "color": a.maybe(a.word())}, tree{"name": "x", "zone": "b", "size": a.maybe(2)}, tree{"name": "z"})),
		"set":   a.maybe(a.some("red", "green", "blue")), "atomic": a.maybe(a.some("red", "red", "blue")), "whole": a.maybe(a.words()),
		"nested": a.maybe(tree{"color": a.maybe(a.word()), "inner": a.maybe(tree{}, tree{"color": a.word()})}),
		"port":   a.maybe(80, "web"),
		"free":   a.maybe(tree{"value": a.maybe(a.word(), a.words(), tree{}, a.some(1, 2))}),
	}
}

// objects returns one object of each kind, all named "it".
func (a author) objects() []tree {
	rolling := func(settings tree) tree { return tree{"type": "RollingUpdate", "rollingUpdate": settings} }
	rule := func(resource string) tree {
		return tree{"apiGroups": []any{""}, "resources": []any{resource}, "verbs": a.atLeastOne("get", "list")}
	}
	backend := tree{"service": tree{"name": a.word(), "port": a.oneOf(tree{"number": 80}, tree{"name": "web"})}}
	budget := tree{"selector": tree{"matchLabels": a.words()}, a.oneOf("minAvailable", "maxUnavailable").(string): a.oneOf(1, "50%")}
	all := []tree{
		{"kind": "apps/v1 Deployment", "spec": a.workload("strategy", tree{"type": "Recreate"}, rolling(tree{"maxSurge": 2}))},
		{"kind": "apps/v1 StatefulSet", "spec": a.workload("updateStrategy", tree{"type": "OnDelete"}, rolling(tree{"partition": 1}))},
		{"kind": "apps/v1 DaemonSet", "spec": a.workload("updateStrategy", tree{"type": "OnDelete"}, rolling(tree{"maxUnavailable": 2}))},
		{"kind": "batch/v1 CronJob", "spec": tree{"schedule": "0 0 1 1 *", "suspend": a.maybe(true), "jobTemplate": tree{"spec": tree{"template": a.podTemplate("Never")}}}},
		{"kind": "v1 Service", "spec": a.service()},
		{"kind": "v1 ConfigMap", "data": a.maybe(a.words()), "binaryData": a.maybe(tree{"bytes": "AAEC"})},
		{"kind": "v1 Secret", "stringData": a.maybe(a.words()), "data": a.maybe(tree{"a": "AAEC"}, tree{"d": "AAEC"})},
		{"kind": "v1 ServiceAccount", "secrets": a.maybe(a.some(tree{"name": "one"}, tree{"name": "two"})), "automountServiceAccountToken": a.maybe(false)},
		{"kind": "rbac.authorization.k8s.io/v1 Role", "rules": a.maybe(a.some(rule("pods"), rule("services")))},
		{"kind": "networking.k8s.io/v1 NetworkPolicy", "spec": a.networkPolicy()},
		{"kind": "networking.k8s.io/v1 Ingress", "spec": tree{"defaultBackend": backend, "tls": a.maybe(a.some(tree{"secretName": a.word()}))}},
		{"kind": "autoscaling/v2 HorizontalPodAutoscaler", "spec": a.autoscaler()},
		{"kind": "policy/v1 PodDisruptionBudget", "spec": budget},
		{"kind": "example.com/v1 Gadget", "spec": a.gadget()},
	}
	for _, object := range all {
		object["apiVersion"], object["kind"], _ = strings.Cut(object["kind"].(string), " ")
		finalizers := a.maybe(a.some("example.com/one", "example.com/two"))
		object["metadata"] = tree{"name": "it", "labels": a.maybe(a.words()), "annotations": a.maybe(a.words()), "finalizers": finalizers}
		dropOmitted(object)
	}
	return all
}

func dropOmitted(node any) {
	switch node := node.(type) {
	case tree:
		for key, child := range node {
			if _, isOmitted := child.(omitted); isOmitted {
				delete(node, key)
			}
			dropOmitted(child)
		}
	case []any:
		for _, item := range node {
			dropOmitted(item)
		}
	}
}

func manifestOf(objects []tree) string {
	var text strings.Builder
	for _, object := range objects {
		encoded, _ := json.Marshal(object)
		text.WriteString("---\n# " + object["kind"].(string) + "\n" + string(encoded) + "\n")
	}
	return text.String()
}
