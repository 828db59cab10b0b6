package yamlfile

import (
	"bytes"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWithoutBareKeys(t *testing.T) {
	for _, row := range []struct{ name, text, want string }{
		{"a bare key goes", "a:\nb: 1", `{"b":1}`},
		{"so does one before a comment", "a: # none\nb: 1", `{"b":1}`},
		{"written nulls stay", "a: null\nb: ~\nc: NULL\nd:", `{"a":null,"b":null,"c":null}`},
		{"an empty string stays", "a: ''\nb:", `{"a":""}`},
		{"a map of bare keys goes, and an empty one stays", "a:\n  b:\n    c:\nd: {}", `{"d":{}}`},
		{"in a list and in flow style", "a: [{name: x, b: }, {name: z, c: null}]", `{"a":[{"name":"x"},{"c":null,"name":"z"}]}`},
		{"other values keep their meaning", "a:\nb: yes\nc: 'yes'\nd: 010\ne: |2\n   x\n  y:\n", `{"b":true,"c":"yes","d":8,"e":" x\ny:\n"}`},
		{"anchors", "a: &x {b: , c: null}\nd:\n  <<: *x", `{"a":{"c":null},"d":{"c":null}}`},
		{"each document", "a:\r\nb: 1\r\n---\r\nc: null\r\n---\r\nd:\r\ne: 2", `{"b":1}{"c":null}{"e":2}`},
	} {
		t.Run(row.name, func(t *testing.T) {
			text, err := WithoutBareKeys([]byte(row.text))
			documents, _ := Documents(text)
			for i := range documents {
				documents[i], _ = yaml.YAMLToJSON(documents[i])
			}
			if got := string(bytes.Join(documents, nil)); got != row.want || err != nil {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
	const stream = `{"a": null, "b": "\ud83d\ude00"} {"c": 1}`
	if text, err := WithoutBareKeys([]byte(stream)); string(text) != stream || err != nil {
		t.Errorf("JSON has become %s, %v", text, err)
	}
}
