package chart

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/source"
	"cfnkube/internal/transport"
	"cfnkube/internal/yamlfile"
)

type indexEntry struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
	Name    string   `json:"name"`
	Type    string   `json:"type"`
}

// withoutInvalid drops the entries that Helm passes over, unless that would leave none.
func withoutInvalid(entries []indexEntry) []indexEntry {
	valid := slices.DeleteFunc(slices.Clone(entries), func(entry indexEntry) bool {
		about := helmchart.Metadata{APIVersion: helmchart.APIVersionV1, Name: entry.Name, Version: entry.Version, Type: entry.Type}
		return about.Validate() != nil
	})
	if len(valid) == 0 {
		return entries
	}
	return valid
}

type index struct {
	Entries map[string][]indexEntry `json:"entries"`
}

// locate looks the chart up in the repository's index. It returns the request for its archive, and the version that was chosen.
func (s Source) locate(ctx context.Context, network *transport.Network, request source.Request) (_ source.Request, version string, err error) {
	repository, err := source.Parse(cmp.Or(s.Repository, DefaultRepository))
	if err != nil {
		return request, "", err
	}
	if request.Login == nil {
		request.Login = repository.User
	}
	address := repository.JoinPath("index.yaml")
	request.URL, request.Limit = address.String(), largestIndex
	entry, err := s.lookUp(ctx, network, request)
	if err == nil {
		request, err = archiveRequest(request, address, entry)
	}
	return request, entry.Version, tried(address.String(), err)
}

func (s Source) lookUp(ctx context.Context, network *transport.Network, request source.Request) (indexEntry, error) {
	text, err := source.Fetch(ctx, network, request)
	if err != nil {
		return indexEntry{}, step.Within("index.yaml", err)
	}
	entries, err := entriesOf(text, s.Name())
	if err == nil && len(entries) == 0 && s.Chart != s.Name() {
		// What looked like an alias may be part of the name under which the index lists the chart.
		entries, err = entriesOf(text, s.Chart)
	}
	if err != nil {
		return indexEntry{}, err
	}
	return choose(withoutInvalid(entries), s.Name(), s)
}

// archiveRequest turns the request for an index into that for an entry's archive.
func archiveRequest(request source.Request, index *url.URL, entry indexEntry) (source.Request, error) {
	if len(entry.URLs) == 0 {
		return request, step.Fail(step.Invalid, "the index gives no address for version %s", entry.Version)
	}
	reference, err := url.Parse(entry.URLs[0])
	if err != nil {
		return request, step.Fail(step.Invalid, "the index gives no valid address for version %s", entry.Version)
	}
	archive := index.ResolveReference(reference)
	origin := *archive
	if origin.Scheme == "oci" {
		origin.Scheme = "https"
	}
	switch {
	case archive.Scheme == "s3" && index.Scheme != "s3":
		// A web server must not choose what the execution role reads.
		return request, step.Fail(step.Invalid, "the index of an HTTP repository may not point to S3")
	case !source.SharesLogin(index, &origin):
		request.Login = nil
	case !reference.IsAbs():
		archive.RawQuery = cmp.Or(index.RawQuery, archive.RawQuery)
	}
	request.URL = archive.String()
	return request, nil
}

func entriesOf(text []byte, name string) ([]indexEntry, error) {
	var parsed index
	if json.Unmarshal(text, &parsed) == nil && parsed.Entries != nil {
		return parsed.Entries[name], nil
	}
	cut := excerpt(text, name)
	parsed, err := parseIndex(cut)
	if err != nil && len(cut) != len(text) {
		// The chart's entries may refer to an anchor among another's.
		parsed, err = parseIndex(text)
	}
	return parsed.Entries[name], err
}

func parseIndex(saved []byte) (parsed index, err error) {
	text, err := yamlfile.Text(saved)
	if err != nil {
		return parsed, step.Within("index.yaml", err)
	}
	if yaml.Unmarshal(text, &parsed) != nil || parsed.Entries == nil {
		return parsed, step.Fail(step.Invalid, "index.yaml is not the index of a chart repository")
	}
	return parsed, nil
}

// excerpt cuts one chart's entries out of an index laid out as Helm writes it. Parsing a large
// repository's whole index would take twenty times its size in memory.
func excerpt(text []byte, name string) []byte {
	cut := []byte("entries:\n  \"\": []\n")
	inEntries, inChart, laidOut := false, false, false
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		switch indent := len(line) - len(content); {
		case len(bytes.TrimSpace(content)) == 0 || content[0] == '#':
		case indent == 0:
			inEntries, inChart = string(bytes.TrimSpace(line)) == "entries:", false
		case inEntries && indent == 2 && content[0] != '-':
			key, _, _ := bytes.Cut(content, []byte(":"))
			inChart, laidOut = strings.Trim(string(key), `"'`) == name, true
		}
		if inChart {
			cut = append(cut, line...)
		}
	}
	if !laidOut {
		return text
	}
	return cut
}

// choose takes the source's exact version if there is one, and else the newest in its range, as Helm does.
func choose(entries []indexEntry, name string, wanted Source) (indexEntry, error) {
	if len(entries) == 0 {
		return indexEntry{}, step.Fail(step.Invalid, "there is no chart named %s", name)
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted.Version, "*"))
	if err != nil {
		return indexEntry{}, step.Fail(step.Invalid, "the Version %q is neither a version nor a range", wanted.Version)
	}
	var best indexEntry
	var highest *semver.Version
	for _, entry := range entries {
		version, err := semver.NewVersion(entry.Version)
		switch {
		case err != nil:
		case entry.Version == wanted.Version:
			return entry, nil
		case wanted.pinned && strings.TrimPrefix(entry.Version, "v") != strings.TrimPrefix(wanted.Version, "v"):
			// As a range, 1.2 would match 1.2.5, and 1.2.0+a would match 1.2.0+b.
		case constraint.Check(version) && (highest == nil || version.GreaterThan(highest)):
			best, highest = entry, version
		}
	}
	if highest == nil {
		return indexEntry{}, step.Fail(step.Invalid, "the chart %s has no version that matches %s; the index begins with %s",
			name, cmp.Or(wanted.Version, "a stable release"), entries[0].Version)
	}
	return best, nil
}
