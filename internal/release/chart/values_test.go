package chart

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func parsed(text string) string {
	values, err := parseFile("ValueYaml", []byte(text))
	if err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal(values)
	return string(encoded)
}

func TestValuesFilesAsPeopleSaveThem(t *testing.T) {
	const clean, want = "image: {name: é, tag: '1.10'}\nnote: |\n  a\n  b\n", `{"image":{"name":"é","tag":"1.10"},"note":"a\nb\n"}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          wide,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents": "# title\n---\n# nothing\n---\n" + clean + "---\n",
		"two documents":   "image: {name: old, tag: '1.10'}\n---\n" + strings.Replace(clean, ", tag: '1.10'", "", 1),
		"anchors":         strings.Replace(clean, "name: é", "<<: &shared {name: é}, <<: *shared", 1),
		"JSON":            "\ufeff" + strings.ReplaceAll(want, ",", ",\r\n\t"),
	} {
		if got := parsed(text); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
	for text, want := range map[string]string{
		"# nothing yet\n":             "{}",
		`{"a": "\ud83d\ude00"}`:       "😀",
		"<html>":                      "ValueYaml: it is an HTML",
		"# title\n---\na: 1\n\tb: 2":  "ValueYaml is not a YAML map: line 4",
		"a: 1\n---\n- hunter2":        "document 2 of ValueYaml is not a YAML map",
		"password: hunter2 caf\xe9\n": "not UTF-8",
	} {
		if got := parsed(text); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestIndexedKeys(t *testing.T) {
	type keys = map[string]string
	for _, test := range []struct {
		file         string
		set, strings keys
		want         string
	}{
		{"a: [{x: 1}, {x: 2}]", nil, keys{"a[1].t": "s"}, `{"a":[{"x":1},{"t":"s","x":2}]}`},
		{"a: [{x: 1}, {x: 2}]", nil, keys{"a[0].t": "s", "a[1].x": "3"}, `{"a":[{"t":"s","x":1},{"x":"3"}]}`},
		{"a: {b: [p, q], c: 1}", keys{"a.d": "2"}, keys{"a.b[0]": "s"}, `{"a":{"b":["s","q"],"c":1,"d":2}}`},
		{"a: [{b: [p, q]}, r]", nil, keys{"a[0].b[1]": "s"}, `{"a":[{"b":["p","s"]},"r"]}`},
		{"a: [[p, q]]", nil, keys{"a[0][0]": "s"}, `{"a":[["s","q"]]}`},
		{"a.b: [p]", nil, keys{`a\.b[1]`: "s"}, `{"a.b":["p","s"]}`},
		{"a: text", nil, keys{"a[0]": "s"}, `{"a":["s"]}`},
		{"a: null", nil, keys{"a.b[0]": "s"}, `{"a":{"b":["s"]}}`},
		{"a: [p, q]", nil, keys{"a": "s"}, `{"a":"s"}`},
		{"a: [{x: 1}, {x: 2}]", keys{"a[0].v": "3"}, nil, `{"a":[{"v":3}]}`},
		{"a: [{x: 1}, {x: 2}]", keys{"a[0].v": "3"}, keys{"a[0].t": "s"}, `{"a":[{"t":"s","v":3}]}`},
		{"a: [p]", keys{"a": "1"}, keys{"a[0]": "s"}, "StringValues: a[0] is not a path, or clashes with another key"},
	} {
		merged, err := Values{YAML: test.file, Set: test.set, Strings: test.strings}.Merge(t.Context(), nil)
		got, _ := json.Marshal(merged)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
