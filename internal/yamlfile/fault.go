package yamlfile

import (
	"regexp"
	"strings"

	"cfnkube/internal/redact"
)

var (
	// The value may hold backquotes of its own, and the tag is the start of a password that begins with "!".
	taggedValue = regexp.MustCompile("(?s)!\\S* `.*`")
	bareNumber  = regexp.MustCompile(`number \S+ into`)
)

// SyntaxFault reduces a YAML parser's error to its line and rule.
func SyntaxFault(err error) string {
	fault := strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
	// What follows these is the document's own text, without quotes.
	for _, echo := range []string{"document separator", "unsupported map key", "invalid map key", "unsupported value"} {
		if before, _, found := strings.Cut(fault, echo); found {
			fault = before + echo
		}
	}
	fault = taggedValue.ReplaceAllString(fault, "a value")
	fault = bareNumber.ReplaceAllString(fault, "number into")
	if strings.HasSuffix(fault, "cannot start any token") {
		fault += ", such as a tab that indents or a Markdown fence"
	} else if strings.HasSuffix(fault, "not allowed in this context") {
		fault += "; look for wrong indentation, an unquoted colon or a no-break space"
	}
	return redact.Text(strings.TrimPrefix(fault, "yaml: "))
}
