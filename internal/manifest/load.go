package manifest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/identity"
	"cfnkube/internal/kube"
	"cfnkube/internal/yamlfile"
)

const (
	// A generated name must fit a label, where a Job puts its own.
	longestName  = 63
	suffixLength = 8
)

type loaded struct {
	digest    string
	text      []byte
	documents []kube.Document
	// hadBareKeys is set for a patch whose text had keys with nothing after them.
	hadBareKeys bool
	// objects and numbers are set once the documents have their namespaces and names.
	objects []*kube.Object
	numbers map[*kube.Object]int
}

func (l *loaded) within(object *kube.Object, err error) error {
	return step.Within(fmt.Sprintf("document %d", l.numbers[object]), err)
}

// read fetches and parses the manifest, once a call.
func (o *Operation) read(ctx context.Context) error {
	if o.loaded != nil {
		return nil
	}
	text, property := []byte(o.Spec.Text), "Manifest"
	if o.Spec.URL != "" {
		var err error
		property = "Url"
		if text, err = o.download(ctx); err != nil {
			return step.Within(property, err)
		}
	}
	sum := sha256.Sum256(text)
	digest := hex.EncodeToString(sum[:])
	if o.Spec.Sha256 != "" && !strings.EqualFold(o.Spec.Sha256, digest) {
		return step.Fail(step.Invalid, "Url: the file's SHA-256 is %s, which is not the one in Sha256", digest)
	}
	documents, err := kube.Parse(text)
	if err != nil {
		return step.Within(property, err)
	}
	// Taken at its word, an empty download would prune everything.
	if len(documents) == 0 {
		return step.Fail(step.Invalid, "%s holds no object", property)
	}
	manifest := &loaded{digest: digest, text: text, documents: documents}
	if o.Spec.Patch {
		if err := manifest.dropBareKeys(); err != nil {
			return step.Within(property, err)
		}
	}
	o.loaded = manifest
	return o.name(manifest.documents)
}

// dropBareKeys leaves only the written nulls, which in a patch remove fields.
func (l *loaded) dropBareKeys() error {
	text, err := yamlfile.WithoutBareKeys(l.text)
	if err != nil {
		return err
	}
	documents, err := kube.Parse(text)
	l.hadBareKeys = !reflect.DeepEqual(documents, l.documents)
	l.documents = documents
	return err
}

// name generates names from the identifier, so that every call and every update arrives at the same ones.
func (o *Operation) name(documents []kube.Document) error {
	ordinals := map[string]int{}
	for _, document := range documents {
		if document.GetName() != "" {
			continue
		}
		prefix := document.GetGenerateName()
		if prefix == "" && len(documents) == 1 {
			prefix = "cfn-" + strings.ToLower(o.ID.Name) + "-"
		}
		if prefix == "" || o.Spec.Patch {
			return step.Fail(step.Invalid, "document %d: the %s has no metadata.name", document.Number, document.GetKind())
		}
		series := document.GetKind() + "/" + prefix
		ordinals[series]++
		suffix := identity.Digest(fmt.Sprint(o.ID.Owner, series, ordinals[series]))[:suffixLength]
		name := prefix[:min(len(prefix), longestName-suffixLength)] + suffix
		if o.Spec.InheritedName != nil {
			name = cmp.Or(o.Spec.InheritedName(document.GetKind(), prefix, ordinals[series]), name)
		}
		document.SetName(name)
	}
	return nil
}

// load reads the manifest and places its objects.
func (o *Operation) load(ctx context.Context) (*loaded, error) {
	if err := o.read(ctx); err != nil || o.loaded.objects != nil {
		return o.loaded, err
	}
	manifest := o.loaded
	manifest.numbers = map[*kube.Object]int{}
	placer := o.Placer(kube.FromDocuments(manifest.documents))
	for _, document := range manifest.documents {
		manifest.numbers[document.Object] = document.Number
		if err := o.place(placer, document.Object); err != nil {
			return nil, manifest.within(document.Object, err)
		}
	}
	placed := kube.LastOfEach(kube.FromDocuments(manifest.documents))
	for i, waitFor := range o.Spec.WaitFor {
		if !slices.ContainsFunc(kube.RefsOf(placed), waitFor.Covers) {
			return nil, step.Fail(step.Invalid, "WaitFor[%d]: the manifest has no %s", i, waitFor.Subject)
		}
	}
	manifest.objects = placed
	return manifest, nil
}

func (o *Operation) place(placer kube.Placer, object *kube.Object) error {
	if err := placer.Place(object, cmp.Or(o.Spec.Namespace, "default")); err != nil {
		return step.Within(object.GetKind()+"/"+object.GetName(), err)
	}
	if own := object.GetNamespace(); own != "" && o.Spec.Namespace != "" && own != o.Spec.Namespace {
		return step.Fail(step.Invalid, "%s is not in the Namespace %s; leave that property out for a manifest that spans namespaces",
			kube.RefOf(object), o.Spec.Namespace)
	}
	return nil
}

// AppliedObjects returns the objects of a manifest that was applied earlier, whose API versions may be gone since.
func (o *Operation) AppliedObjects(ctx context.Context) ([]*kube.Object, error) {
	if err := o.read(ctx); err != nil {
		return nil, err
	}
	return o.Client.PlaceApplied(kube.FromDocuments(o.loaded.documents), cmp.Or(o.Spec.Namespace, "default"))
}
