package kube

import (
	"regexp"
	"slices"
	"strings"

	"cfnkube/internal/redact"
)

const withheld = "(the reason is withheld, as it could quote the Secret)"

var (
	// nameField matches the fields that hold the name of an object, a container or a volume.
	nameField = regexp.MustCompile(`^(?:name|namespace|kind|serviceAccount|(?:serviceAccount|secret|claim|volume|node|service|\w+Class)Name)$`)
	// These find the names that a text brings along, by the noun before them. After "secret" there could be a value too.
	namedThing = regexp.MustCompile(`(?i)\b(?:serviceaccount|configmap|persistentvolume(?:claim)?|(?:storage|runtime|priority|ingress)class|` +
		`namespace|service|pod|container|volume|node|policy|binding|rule|label|annotation|field)(?:e?s)?(?:\.[a-z0-9.]+)? ["']([\w./-]+)["']`)
	missingSecret = regexp.MustCompile(`(?i)\bsecrets? "([a-z0-9.-]+)" not found`)

	secretFields = []string{"apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"}
)

// prose reduces foreign text about an object. Of text about a Secret nothing is kept, since a webhook
// can echo its data in any encoding.
func prose(object *Object, foreign string) string {
	if isSecret(object) {
		return withheld
	}
	return knownOf(object, foreign).Text(foreign)
}

func isSecret(object *Object) bool { return object != nil && RefOf(object).GroupKind() == SecretKind }

// knownOf sorts what an object holds into names, which a message keeps, and values, which it drops.
func knownOf(object *Object, foreign string) redact.Known {
	var known redact.Known
	if object != nil {
		known.Names = []string{object.GetKind(), object.GetNamespace(), object.GetName()}
		for field, content := range object.Object {
			if field != "apiVersion" && field != "kind" && field != "metadata" && field != "status" {
				known.Values = append(known.Values, redact.Values(content)...)
			}
		}
		for _, value := range object.GetAnnotations() {
			known.Values = append(known.Values, value)
		}
		if !isSecret(object) {
			known.Fields = redact.Keys(object.Object)
			// Under data a key called name is the user's own, and holds a value like any other.
			known.Names = append(known.Names, namesIn("spec", object.Object["spec"])...)
		}
	}
	// Labels repeat parts of the object's names, and so do the names of its pods and claims.
	private := slices.DeleteFunc(slices.Clone(known.Values), func(value string) bool {
		return slices.ContainsFunc(known.Names, func(name string) bool { return strings.Contains(name, value) })
	})
	for _, match := range slices.Concat(namedThing.FindAllStringSubmatch(foreign, 20), missingSecret.FindAllStringSubmatch(foreign, 20)) {
		if name := match[1]; redact.Mask(name, private...) == name {
			known.Names = append(known.Names, name)
		}
	}
	return known
}

// namesIn lists the names under a field.
func namesIn(field string, content any) []string {
	var names []string
	switch content := content.(type) {
	case map[string]any:
		for child, value := range content {
			names = append(names, namesIn(child, value)...)
		}
	case []any:
		for _, item := range content {
			names = append(names, namesIn(field, item)...)
		}
	case string:
		if nameField.MatchString(field) {
			names = append(names, content)
		}
	}
	return names
}

// FieldName is how a message or a note names the field at a dotted path. It names no key of a Secret:
// a comma or a line break in an unquoted password makes a key of the rest.
func FieldName(object *Object, path string) string {
	if !isSecret(object) {
		return path
	}
	head := path
	if end := strings.IndexAny(path, ".["); end >= 0 {
		head = path[:end]
	}
	switch {
	case !slices.ContainsFunc(secretFields, func(field string) bool { return strings.EqualFold(field, head) }):
		return "a top-level field, whose name is withheld as it could be a misplaced key,"
	case head == path, head == "metadata":
		return path
	default:
		return "an entry of its data"
	}
}
