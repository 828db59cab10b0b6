package redact

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestTextKeepsProseAndDropsEchoes(t *testing.T) {
	for text, want := range map[string]string{
		`Invalid value: "a \"b\" c": must be lower case`:      "Invalid value: …: must be lower case",
		"cannot unmarshal !!str `pass` into a map":            "cannot unmarshal !!str … into a map",
		"unknown anchor 'pass' referenced; it can't be found": "unknown anchor … referenced; it can't be found",
		`got {"a":"}", b} and map[c:[d]]`:                     "got … and …",
		`a quote " that never closes`:                         "a quote …",
		"spec.containers[0].imagePullPolicy in apps/v1beta1":  "spec.containers[0].imagePullPolicy in apps/v1beta1",
		"the key c2VjcmV0LWtleQ== is\n  refused":              "the key … is refused",
		"the known plain words are echoed":                    "the known … are echoed",
	} {
		if got := Text(text, "plain", "plain words", "a"); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestGeneratedAndEncodedValuesNeverPass(t *testing.T) {
	for seed := range 2000 {
		sum := sha256.Sum256([]byte(strconv.Itoa(seed)))
		for _, value := range []string{hex.EncodeToString(sum[:16]), base64.StdEncoding.EncodeToString(sum[:]), base64.RawURLEncoding.EncodeToString(sum[:15])} {
			if got := Text(fmt.Sprintf("the value %s is wrong", value)); strings.Contains(got, value[:8]) {
				t.Fatalf("got %s", got)
			}
		}
	}
}

func TestKnownNamesAndFieldsStay(t *testing.T) {
	known := Known{
		Values: []string{"grafana", "web-1 forever", "db-password"},
		Names:  []string{"grafana-tls-2", "web-1", "db", "team7"},
		Fields: []string{"auth", "Values"},
	}
	for text, want := range map[string]string{
		`no "grafana-tls-2" for grafana`:             `no "grafana-tls-2" for …`,
		"team7/grafana-tls-2.":                       "team7/grafana-tls-2.",
		`'db' refuses db-password and "db-password"`: "… refuses … and …",
		"'db' sets runAsNonRoot":                     "'db' sets runAsNonRoot",
		"the value web-1 forever":                    "the value …",
		`"db and more", {"a": "db"}`:                 "…, …",
		"Zm9v/db/YmFy":                               "…",
		"set 'auth.password' or `.Values.a1b2c3`":    "set 'auth.password' or …",
		`"other.password"`:                           "…",
	} {
		if got := known.Text(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
