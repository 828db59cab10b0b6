// Package pack writes the packages that CloudFormation registers. The same programs give the same bytes.
package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/zipfile"
)

const (
	// Folder holds the packages, below the root of a checkout or release.
	Folder = "dist"
	// index has a line such as HelmPackage=<file> for each, as the StackSets take them for parameters.
	index = "packages.env"
)

// Names are the types' folders.
var Names = []string{"cluster", "helm", "resource", "get"}

var (
	typeName   = regexp.MustCompile(`("typeName": ")AWSQS(::\w+::\w+)`)
	prefixForm = regexp.MustCompile(`^[A-Za-z0-9]{2,64}$`)
	reserved   = []string{"alexa", "amzn", "amazon", "ask", "aws", "custom", "dev"}
)

// Build packs the built handlers under root as <prefix>::…, and replaces the packages in dist.
func Build(root, dist, prefix string) error {
	if !prefixForm.MatchString(prefix) || slices.Contains(reserved, strings.ToLower(prefix)) {
		return fmt.Errorf("the prefix %q must be 2 to 64 letters and digits, and not one that AWS reserves", prefix)
	}
	files, sums, lines := make([]string, len(Names)), make([]string, len(Names)), make([]string, len(Names))
	err := errors.Join(os.MkdirAll(dist, 0o755), step.Each(Names, func(name string) error {
		stem, content, err := build(filepath.Join(root, name), prefix)
		if err != nil {
			return err
		}
		i, sum := slices.Index(Names, name), sha256.Sum256(content)
		files[i] = fmt.Sprintf("%s-%x.zip", stem, sum[:6])
		sums[i], lines[i] = fmt.Sprintf("%x  %s\n", sum, files[i]), keyOf(name)+files[i]+"\n"
		return replace(filepath.Join(dist, files[i]), content)
	}))
	if err != nil {
		return err
	}
	err = errors.Join(replace(filepath.Join(dist, "SHA256SUMS"), []byte(strings.Join(sums, ""))), replace(filepath.Join(dist, index), []byte(strings.Join(lines, ""))))
	earlier, _ := fs.Glob(os.DirFS(dist), "*.zip")
	for _, file := range earlier {
		if err == nil && !slices.Contains(files, file) {
			err = os.Remove(filepath.Join(dist, file))
		}
	}
	return err
}

// replace never lets a running local mode see half a file.
func replace(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func keyOf(name string) string { return strings.ToUpper(name[:1]) + name[1:] + "Package=" }

// Latest returns the path of the named type's package.
func Latest(dist, name string) (string, error) {
	text, _ := os.ReadFile(filepath.Join(dist, index))
	for line := range strings.Lines(string(text)) {
		if file, found := strings.CutPrefix(strings.TrimSpace(line), keyOf(name)); found {
			return filepath.Join(dist, file), nil
		}
	}
	return "", fmt.Errorf("%s has no package of the %s type; `make build` writes it", dist, name)
}

func build(folder, prefix string) (stem string, content []byte, err error) {
	project := os.DirFS(folder)
	read := func(pattern string, mode fs.FileMode) (entries []zipfile.Entry) {
		paths, _ := fs.Glob(project, pattern)
		if paths == nil {
			err = errors.Join(err, fmt.Errorf("%s has no %s", folder, pattern))
		}
		for _, path := range paths {
			text, readErr := fs.ReadFile(project, path)
			entries, err = append(entries, zipfile.Entry{Name: strings.TrimPrefix(path, "bin/"), Mode: mode, Content: text}), errors.Join(err, readErr)
		}
		return entries
	}
	programs := slices.Concat(read("bin/bootstrap", 0o755), read("bin/relay", 0o755))
	named, inputs := slices.Concat(read("awsqs-*.json", 0o644), read(".rpdk-config", 0o644)), read("inputs/*.json", 0o644)
	if err != nil {
		return "", nil, err
	}
	stem = strings.ToLower(prefix) + strings.TrimPrefix(strings.TrimSuffix(named[0].Name, ".json"), "awsqs")
	named[0].Name = "schema.json"
	for i := range named {
		named[i].Content = typeName.ReplaceAll(named[i].Content, []byte("${1}"+prefix+"${2}"))
	}
	handler, err := zipfile.Write(programs...)
	if err != nil {
		return "", nil, err
	}
	content, err = zipfile.Write(slices.Concat(named, inputs, []zipfile.Entry{{Name: "handler.zip", Mode: 0o644, Content: handler, Stored: true}})...)
	return stem, content, err
}
