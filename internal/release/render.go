package release

import (
	"context"
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/yamlfile"
)

const notesFile = "NOTES.txt"

// render fills in a new revision. It runs once for each revision, since a chart's output may be random.
func (o *Operation) render(ctx context.Context, next, last *revision) error {
	in, err := o.fetch(ctx, last)
	if err != nil {
		return err
	}
	installing := next.Info.Status == helm.StatusPendingInstall
	if installing || o.spec.UpgradeCRDs {
		if err := o.installCRDs(ctx, in.chart); err != nil {
			return err
		}
	}
	capabilities, err := o.capabilities()
	if err != nil {
		return err
	}
	if needed, have := in.chart.Metadata.KubeVersion, capabilities.KubeVersion.String(); needed != "" && !chartutil.IsCompatibleRange(needed, have) {
		return step.Fail(step.Invalid, "the chart %s needs Kubernetes %s, and the cluster runs %s", in.chart.Name(), needed, have)
	}
	options := chartutil.ReleaseOptions{Name: next.Name, Namespace: next.Namespace, Revision: next.Version, IsInstall: installing, IsUpgrade: !installing}
	scope, err := chartutil.ToRenderValues(in.chart, in.values, options, capabilities)
	if err != nil {
		return explainValues(err, in.values)
	}
	files, err := engine.RenderWithClientProvider(in.chart, scope, lookup{o.Client})
	if failedLookup(err) {
		return o.Client.Explain("a lookup in the chart", err)
	}
	if err != nil {
		return explainRender(err, in.values)
	}

	next.Chart, next.Config = in.chart, in.values
	next.Info.Notes = files[path.Join(in.chart.Name(), "templates", notesFile)]
	for name, text := range files {
		if strings.HasSuffix(name, notesFile) {
			delete(files, name)
		} else if err := yamlfile.CheckSize([]byte(text)); err != nil {
			return step.Within(name, err)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return explainRender(err, in.values)
	}
	var manifest strings.Builder
	for _, document := range manifests {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", document.Name, document.Content)
	}
	next.Hooks, next.Manifest = hooks, manifest.String()
	return nil
}

func (o *Operation) capabilities() (*chartutil.Capabilities, error) {
	version, err := o.Client.Discovery.ServerVersion()
	if err != nil {
		return nil, o.Client.Explain("the cluster's version", err)
	}
	api, err := o.Client.API()
	if err != nil {
		return nil, err
	}
	capabilities := &chartutil.Capabilities{
		KubeVersion: chartutil.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	for _, group := range api.Groups {
		for _, served := range group.Versions {
			capabilities.APIVersions = append(capabilities.APIVersions, served.GroupVersion)
		}
	}
	for _, resource := range api.Resources {
		capabilities.APIVersions = append(capabilities.APIVersions, resource.Address().GroupVersion().String()+"/"+resource.Kind)
	}
	return capabilities, nil
}
