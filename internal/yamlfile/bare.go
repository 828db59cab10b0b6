package yamlfile

import (
	"bytes"

	"go.yaml.in/yaml/v3"

	"cfnkube/internal/cfn/step"
)

// WithoutBareKeys returns the file without the keys that have nothing after them.
// Once parsed, those cannot be told from a written null.
func WithoutBareKeys(saved []byte) ([]byte, error) {
	documents, err := Documents(saved)
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		if documents[i], err = withoutBareKeys(document); err != nil {
			return nil, step.Fail(step.Invalid, "document %d is not valid YAML: %s", i+1, SyntaxFault(err))
		}
	}
	return bytes.Join(documents, nil), nil
}

func withoutBareKeys(document []byte) ([]byte, error) {
	var root yaml.Node
	err := yaml.Unmarshal(document, &root)
	if err != nil && bytes.HasPrefix(bytes.TrimLeft(document, "- \t\n"), []byte("{")) {
		// Not all JSON is YAML, and JSON has no bare keys.
		return document, nil
	}
	if err != nil || !dropBareKeys(&root) {
		return document, err
	}
	text, err := yaml.Marshal(&root)
	return append([]byte("---\n"), text...), err
}

// dropBareKeys also drops a map that had nothing else. It reports whether it has dropped anything.
func dropBareKeys(node *yaml.Node) (dropped bool) {
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		// Quotes hold any text exactly.
		node.Style = yaml.DoubleQuotedStyle
	}
	if node.Kind != yaml.MappingNode {
		for _, child := range node.Content {
			dropped = dropBareKeys(child) || dropped
		}
		return dropped
	}
	var kept []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		lostKeys := dropBareKeys(value)
		isBare := value.Tag == "!!null" && value.Value == "" || lostKeys && len(value.Content) == 0
		if !isBare {
			kept = append(kept, key, value)
		}
		dropped = dropped || lostKeys || isBare
	}
	node.Content = kept
	return dropped
}
