package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// firstStandIn begins a private range of Unicode. No rule of Text touches such a character.
const firstStandIn = '\U000F0000'

// A word takes in all of base64's alphabet, so that a short name never cuts an encoded run in two.
var word = regexp.MustCompile(`[\w.+=/-]*[\w+=/-]`)

// setNamesAside puts one character in the place of each name, and returns what puts the names back.
func (k Known) setNamesAside(text string) (string, *strings.Replacer) {
	echoed := slices.DeleteFunc(slices.Clone(k.Values), func(value string) bool {
		return !strings.Contains(text, strings.TrimSpace(value)) || k.isName(value)
	})
	standIns := map[string]string{}
	var pairs []string
	text = word.ReplaceAllStringFunc(text, func(found string) string {
		// A value that has a name in it must stay whole, or Mask would not find it.
		surrounds := func(value string) bool { return value != found && strings.Contains(value, found) }
		if !k.isName(found) || slices.ContainsFunc(echoed, surrounds) {
			return found
		}
		if standIns[found] == "" {
			standIns[found] = string(firstStandIn + rune(len(standIns)))
			pairs = append(pairs, standIns[found], found)
		}
		return standIns[found]
	})
	return text, strings.NewReplacer(pairs...)
}

// isName also accepts names that are joined by slashes, as in namespace/name.
func (k Known) isName(found string) bool {
	isUnknown := func(part string) bool { return part == "" || !slices.Contains(k.Names, part) }
	return !isUnknown(found) || !slices.ContainsFunc(strings.Split(found, "/"), isUnknown)
}

func isStandIn(text string) bool {
	first, size := utf8.DecodeRuneInString(text)
	return first >= firstStandIn && size == len(text)
}

func (k Known) isFieldPath(text string) bool {
	parts := strings.Split(strings.TrimPrefix(text, "."), ".")
	isOdd := func(part string) bool { return !wordy.MatchString(part) }
	return slices.Contains(k.Fields, parts[0]) && !slices.ContainsFunc(parts, isOdd)
}
