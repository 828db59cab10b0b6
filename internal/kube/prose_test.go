package kube

import "testing"

func TestProseKeepsNamesAndDropsValues(t *testing.T) {
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {name: hushword}}"
	for _, row := range []struct{ object, text, want string }{
		{webStatefulSet, `SetUp failed for volume "tls" : secret "postgresql-tls-1" not found`, ""},
		{webStatefulSet, `persistentvolumeclaim "data-web-postgresql-0" not found`, ""},
		{webStatefulSet, `storageclass.storage.k8s.io "gp3-2024" not found`, ""},
		{webStatefulSet, "StatefulSet/team-7/web-postgresql has no `runtimeClassName`", ""},
		{webStatefulSet, `secret "elsewhere" is too short`, "secret … is too short"},
		{webStatefulSet, `secret "hushword" not found`, "secret … not found"},
		{webStatefulSet, `service "db-hushword-1" not found`, "service … not found"},
		{settings, `got hushword and "hushword"`, "got … and …"},
		{"{apiVersion: v1, kind: Secret}", "any word", withheld},
	} {
		if row.want == "" {
			row.want = row.text
		}
		if got := prose(objectFrom(t, row.object), row.text); got != row.want {
			t.Errorf("%s\n got %s\nwant %s", row.text, got, row.want)
		}
	}
}

func TestFieldNameNamesNoKeyOfASecret(t *testing.T) {
	const entry, misplaced = "an entry of its data", "a top-level field, whose name is withheld as it could be a misplaced key,"
	secret, settings := objectFrom(t, "{apiVersion: v1, kind: Secret}"), objectFrom(t, "{apiVersion: v1, kind: ConfigMap}")
	for path, want := range map[string]string{
		"data":              "data",
		"stringdata":        "stringdata",
		"metadata.labels.a": "metadata.labels.a",
		"data.tail":         entry,
		"data[tail]":        entry,
		"stringData.a.b":    entry,
		"tail":              misplaced,
		"tail.data":         misplaced,
		".tail":             misplaced,
	} {
		if got := FieldName(secret, path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
		if got := FieldName(settings, path); got != path {
			t.Errorf("%s of a ConfigMap: got %s", path, got)
		}
	}
}
