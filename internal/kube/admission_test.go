package kube

import "testing"

const webStatefulSet = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web-postgresql, namespace: team-7}
spec:
  template:
    metadata: {labels: {app: postgresql}}
    spec:
      runtimeClassName: gvisor-2
      containers: [{name: main, image: app, env: [{name: TOKEN, value: hushword}]}]
      volumes: [{name: tls, secret: {secretName: postgresql-tls-1}}]
`

func TestDescribeRefusal(t *testing.T) {
	const pod = `create Pod web-0 in StatefulSet web failed error: pods "web-0" is forbidden: `
	for report, want := range map[string]string{
		pod + `error looking up service account team-7/ci-2: serviceaccount "ci-2" not found`:                                                             "the service account ci-2 does not exist",
		"(combined from similar events): " + pod + "exceeded quota: q1, requested: requests.cpu=2, used: requests.cpu=3, limited: requests.cpu=4":         "exceeded quota q1, which allows requests.cpu=4",
		pod + "failed quota: q1: must specify limits.cpu for: main; limits.memory for: main":                                                              "the quota q1 needs each container to set limits.cpu for: main; limits.memory for: main",
		pod + "status unknown for quota: q1, resources: pods":                                                                                             "Kubernetes has not yet counted what the quota q1 limits",
		pod + `violates PodSecurity "baseline:v1.30": hostPath volumes (volume "hushword"), runAsUser=0 (pod must not set runAsUser=0), hostPort (a (b))`: "the namespace's PodSecurity level baseline:v1.30 forbids: hostPath volumes, runAsUser 0, hostPort",
		pod + "[maximum cpu usage per Container is 1, but limit is 2, minimum memory usage per Pod is 1Gi]":                                               "maximum cpu usage per Container is 1, but limit is 2, minimum memory usage per Pod is 1Gi",
		pod + `pod rejected: RuntimeClass "gvisor-2" not found`:                                                                                           `pod rejected: RuntimeClass "gvisor-2" not found`,
		`Error creating: Pod "web-0" is invalid: spec.containers[0].volumeMounts[0].name: Not found: "tls"`:                                               `spec.containers[0].volumeMounts[0].name: Not found: "tls"`,

		`Internal error occurred: failed calling webhook "a.test": failed to call webhook: Post "https://a/hushword": x509: certificate has expired`: "the webhook a.test does not answer; its certificate is not trusted, so check its caBundle",
		`Internal error occurred: failed calling webhook "a.test": failed to call webhook: Post "https://a": context deadline exceeded`:              "the webhook a.test does not answer; check its pods, and that the control plane may reach their port",

		`admission webhook "a.test" denied the request: container "main" sets TOKEN to hushword, or "hushword"`:                                                              `the admission webhook a.test denied it: container "main" sets TOKEN to …, or …`,
		`admission webhook "gatekeeper.sh" denied the request: [must-have-k8s-1] you must provide labels: {"owner", "a.io/team"}`:                                            `the admission webhook gatekeeper.sh denied it: policy "must-have-k8s-1": you must provide label "owner", label "a.io/team"`,
		"admission webhook \"kyverno.svc\" denied the request: \n\nblocked by\n\nrequire-labels-2:\n  check-team: 'validation error: label ''team'' is not ''hushword''.'\n": `the admission webhook kyverno.svc denied it: blocked by policy "require-labels-2", rule "check-team": validation error: label 'team' is not ….`,
	} {
		if got := describeRefusal(objectFrom(t, webStatefulSet), report); got != want {
			t.Errorf("%s\n got %s\nwant %s", report, got, want)
		}
	}
}
