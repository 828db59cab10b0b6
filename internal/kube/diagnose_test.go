package kube

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodRefusalIsOneThatStillHolds(t *testing.T) {
	const (
		job        = "{apiVersion: batch/v1, kind: Job}"
		deployment = `{apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: condition}]}}`
	)
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	podAt := func(after time.Duration) []corev1.Pod {
		return []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(noon.Add(after))}}}
	}
	other := corev1.Event{Reason: "FailedDelete", Message: "other"}
	refusal := corev1.Event{Reason: failedCreate, Message: "event", LastTimestamp: metav1.NewTime(noon)}
	series := corev1.Event{Reason: failedCreate, Message: "series", Series: &corev1.EventSeries{LastObservedTime: metav1.NewMicroTime(noon)}}
	for _, row := range []struct {
		name, live string
		pods       []corev1.Pod
		warnings   []corev1.Event
		want       string
	}{
		{"a condition is current, whatever pods there are", deployment, podAt(time.Hour), nil, "condition"},
		{"an event behind another", job, nil, []corev1.Event{other, refusal}, "event"},
		{"the first pod took the quota", job, podAt(0), []corev1.Event{refusal}, "event"},
		{"an event that is dated as a series", job, podAt(-time.Second), []corev1.Event{series}, "series"},
		{"a pod has been made since", job, podAt(time.Second), []corev1.Event{refusal}, ""},
		{"no refusal", job, nil, []corev1.Event{other}, ""},
		{"an operator may have failed to create anything", "{apiVersion: example.test/v1, kind: Widget}", nil, []corev1.Event{refusal}, ""},
	} {
		if got := podRefusal(objectFrom(t, row.live), row.pods, row.warnings); got != row.want {
			t.Errorf("%s: got %q, want %q", row.name, got, row.want)
		}
	}
}
