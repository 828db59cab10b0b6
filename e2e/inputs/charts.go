package inputs

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing/fstest"

	"cfnkube/internal/harness"
	"cfnkube/internal/local"
)

// Chart is a Helm resource whose one template gives so many objects.
func Chart(objects Objects, count int) Input {
	return generatedChart("chart-"+objects.Family, count, count, func() fstest.MapFS { return chartOf(objects, count) })
}

// SlowHook is a small chart whose install runs a hook Job of so many seconds, and then three that end at once.
func SlowHook(seconds int) Input {
	const count = 10
	return generatedChart("slow-hook", seconds, count, func() fstest.MapFS {
		files := chartOf(Mixed, count)
		for i, delay := range []int{seconds, 0, 0, 0} {
			files[fmt.Sprintf("app/templates/hook-%d.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, hookJob, i, delay)}
		}
		return files
	})
}

const hookJob = `apiVersion: batch/v1
kind: Job
metadata:
  name: hook-%d
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    metadata: {annotations: {local.cfnkube.io/delay: %ds}}
    spec: {restartPolicy: Never, containers: [{name: main, image: task}]}
`

// chartOf takes the last object's revision from the value "last", and the others' from "rest".
func chartOf(objects Objects, count int) fstest.MapFS {
	return withTemplate(objects.join(count, func(number int) string {
		if number < count-1 {
			return "{{ $.Values.rest }}"
		}
		return "{{ $.Values.last }}"
	}))
}

func withTemplate(text string) fstest.MapFS {
	return fstest.MapFS{"app/Chart.yaml": chartFile("app"), "app/templates/all.yaml": {Data: []byte(text)}}
}

func chartFile(name string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte("{apiVersion: v2, version: 1.0.0, name: " + name + "}")}
}

const (
	indexHead  = "apiVersion: v1\nentries:\n"
	indexEntry = "  app:\n  - {apiVersion: v2, name: app, version: 1.0.0, urls: [app.tgz]}\n"
)

func generatedChart(family string, size, objects int, files func() fstest.MapFS) Input {
	input := Input{Family: family, Size: size, Objects: objects, Type: "helm"}
	input.Prepare = func(s *Site) Model {
		var archive strings.Builder
		s.note(pack(&archive, files()))
		s.publish(input.Name()+"/app.tgz", archive.String())
		repository := strings.TrimSuffix(s.publish(input.Name()+"/index.yaml", indexHead+indexEntry), "/index.yaml")
		return func(namespace string, version Version) harness.Properties {
			values := map[string]string{"rest": version.revision(0, 2), "last": version.revision(1, 2)}
			return release(namespace, repository, "app", values)
		}
	}
	return input
}

func pack(archive io.Writer, files fstest.MapFS) error {
	zipper := gzip.NewWriter(archive)
	writer := tar.NewWriter(zipper)
	if err := writer.AddFS(files); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return zipper.Close()
}

func release(namespace, repository, chart string, values map[string]string) harness.Properties {
	return harness.Properties{
		"ClusterID": local.Sandbox, "Namespace": namespace, "Name": "app", "ExpectedState": "InSync",
		"Repository": repository, "Chart": chart, "Values": values,
	}
}
