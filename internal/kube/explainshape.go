package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	mustBeString = "must be a string; quote numbers and the words yes, no, on, off, true and false"
	mostShapes   = 5
	// listKey is what server-side apply writes for an item of a list, such as [name="main"].
	listKey = `\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]`
)

var (
	untypable = regexp.MustCompile(`failed to create typed (patch|live) object \([^)]*\): `)
	typeRule  = regexp.MustCompile(`: (field not declared in schema|expected (?:string|numeric|boolean|map|list|any scalar)|duplicate entries|element \d+: associative list[\w -]*)`)
	typeFault = regexp.MustCompile(`(?m)(?:\A|^  )\.((?:` + listKey + `|[^\[\]"\n])+?)` + typeRule.String())
	listKeys  = regexp.MustCompile(listKey)
	plainKey  = regexp.MustCompile(`^\[(?:\d+|name="[\w.-]+")\]$`)

	strictFault = regexp.MustCompile(`(unknown|duplicate) field "((?:[^"\\]|\\.)+)"`)
	undecodable = regexp.MustCompile(`unable to convert unstructured object|cannot be handled as a|illegal base64 data|into Go struct field`)
	structField = regexp.MustCompile(`into Go struct field \w*\.([\w.]+) of type`)
	goType      = regexp.MustCompile(`cannot unmarshal .* of type (\S+)`)
)

// shapeFaults names the fields that keep the API server from reading an object. It is empty for any other message.
func shapeFaults(sent *Object, message string) string {
	if match := untypable.FindStringSubmatch(message); match != nil {
		_, report, _ := strings.Cut(message, match[0])
		faults := applyFaults(sent, report)
		if match[1] == "live" {
			return "the copy in the cluster does not fit the schema of its kind any more, so mend or delete it: " + faults
		}
		return faults
	}
	if strings.Contains(message, "strict decoding error") {
		return strictFaults(sent, message)
	}
	if undecodable.MatchString(message) {
		return decodingFault(sent, message)
	}
	return ""
}

// applyFaults reads server-side apply's report, which has a line for each field.
func applyFaults(sent *Object, report string) string {
	var faults []string
	for _, match := range typeFault.FindAllStringSubmatch(report, mostShapes) {
		path := listKeys.ReplaceAllStringFunc(match[1], hideKey)
		faults = append(faults, FieldName(sent, path)+" "+applyRule(match[2]))
	}
	// With a quote or a bracket in a key, there is no telling where the path ends and a value begins.
	if match := typeRule.FindStringSubmatch(report); match != nil && faults == nil {
		return "a field " + applyRule(match[1])
	}
	return joinShapes(faults)
}

func joinShapes(faults []string) string {
	if faults == nil {
		return "it does not fit the schema of its kind"
	}
	slices.Sort(faults)
	return strings.Join(slices.Compact(faults), "; ")
}

// hideKey keeps an item's position or name. Any other key of a list is a value, and may be the misplaced one.
func hideKey(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return "[…]"
}

func applyRule(fault string) string {
	switch expected, ok := strings.CutPrefix(fault, "expected "); {
	case expected == "string":
		return mustBeString
	case expected == "numeric":
		return "must be a number"
	case expected == "any scalar":
		return "must be a number or a string"
	case ok:
		return "must be of type " + expected
	case fault == "duplicate entries":
		return "has two items with the same key"
	case strings.Contains(fault, "non-map"):
		return "has an item that is not a map"
	case strings.HasPrefix(fault, "element"):
		return "has an item without its key, such as a name"
	default:
		return "is not a known field"
	}
}

func strictFaults(sent *Object, message string) string {
	var faults []string
	for _, match := range strictFault.FindAllStringSubmatch(message, mostShapes) {
		rule := "is not a known field"
		if match[1] == "duplicate" {
			rule = "is given twice"
		}
		faults = append(faults, FieldName(sent, match[2])+" "+rule)
	}
	return joinShapes(faults)
}

// decodingFault looks for the field itself, since the API server names none for a quantity, a time or a fraction.
func decodingFault(sent *Object, message string) string {
	if path, err := findUndecodable(sent); err != nil {
		return FieldName(sent, path) + " " + decodingRule(err.Error())
	}
	if match := structField.FindStringSubmatch(message); match != nil {
		return FieldName(sent, match[1]) + " " + decodingRule(message)
	}
	return "a field " + decodingRule(message)
}

func decodingRule(fault string) string {
	wanted := ""
	if match := goType.FindStringSubmatch(fault); match != nil {
		wanted = match[1]
	}
	switch {
	case strings.Contains(fault, "illegal base64 data"), wanted == "[]uint8":
		return "must be base64; a Secret takes plain text under stringData"
	case strings.Contains(fault, "quantities must match"), strings.Contains(fault, "quantity's suffix"), strings.Contains(fault, "part of quantity"):
		return "must be a quantity, such as 500m or 2Gi"
	case strings.Contains(fault, "parsing time"):
		return "must be a time, such as 2030-01-31T12:00:00Z"
	case wanted == "string":
		return mustBeString
	case wanted == "bool":
		return "must be of type boolean"
	case strings.HasPrefix(wanted, "int") && strings.Contains(fault, "unmarshal number"), strings.Contains(fault, "float64 to int"):
		return "must be a whole number that fits the field"
	case strings.HasPrefix(wanted, "int"), strings.HasPrefix(wanted, "float"):
		return "must be a number"
	case strings.HasPrefix(wanted, "[]"):
		return "must be of type list"
	case strings.HasPrefix(wanted, "map["), strings.Contains(wanted, "."):
		return "must be of type map"
	default:
		return "has a value of the wrong type"
	}
}

// findUndecodable returns the first field of a built-in kind that does not decode, and the decoder's error.
func findUndecodable(sent *Object) (path string, err error) {
	if sent == nil || !scheme.Scheme.Recognizes(sent.GroupVersionKind()) {
		return "", nil
	}
	path, err = narrow(sent.Object, func(content any) error {
		// Neither can fail: the kind is known, and the content has been sent as JSON.
		typed, _ := scheme.Scheme.New(sent.GroupVersionKind())
		encoded, _ := json.Marshal(content)
		return utiljson.Unmarshal(encoded, typed)
	})
	return strings.TrimPrefix(path, "."), err
}

// narrow tries a node's children one at a time, and goes down into the first that fails.
// decode takes what stands in the node's place, in an object that is otherwise empty.
func narrow(node any, decode func(any) error) (path string, err error) {
	if err = decode(node); err == nil {
		return "", nil
	}
	switch node := node.(type) {
	case map[string]any:
		if decode(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if below, err := narrow(node[key], func(child any) error { return decode(map[string]any{key: child}) }); err != nil {
				return "." + key + below, err
			}
		}
	case []any:
		if decode([]any{}) != nil {
			break
		}
		for i, item := range node {
			if below, err := narrow(item, func(child any) error { return decode([]any{child}) }); err != nil {
				return fmt.Sprintf("[%d]%s", i, below), err
			}
		}
	}
	return "", err
}
