package shortcuts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A rarity says how unlikely a rule is to name a value. Those of several values add up.
type rarity int

const (
	boundary rarity = iota // 0, 1, white space
	common                 // a sign, a letter, 2
	named                  // a word, a name such as text/html, a small or round number
	rare                   // anything else
)

var (
	punctuation = lazyre.MustCompile(`\\[ux][[:xdigit:]]{2,4}|\\.|[^\pL\pN]`)
	oneName     = lazyre.MustCompile(`^\W{0,2}([\pL_-]*|[A-Z ]+|_*\pL\pL[\w+-]*([./:][\w+-]+)?)\W{0,3}$`)
	wordOrSum   = lazyre.MustCompile(`\p{Lu}?\p{Ll}+|\pL+|\pN+`)
	madeUp      = lazyre.MustCompile(`^(?i:foo|bar|baz|quu?x|foobar|example|hello|world|lorem|ipsum|alice|bob|john|dummy|abc|xyz|1234?5?)$`)
	figures     = lazyre.MustCompile(`[1-9].*\d|\d.*[1-9]`)
	wellKnown   = lazyre.MustCompile(`127\.0\.0\.1|2006|1970|01234|://|%[\d.]*[a-z]|\{.*\}|\\[xu0]|\[\d-`)
	isRound     = lazyre.MustCompile(`^[0.]*1?[0.]*$`)
	emoji       = lazyre.MustCompile(`^[^-]*([\x{1F300}-\x{1FAFF}]|\\(U0001|u\{1)[fF][3-9])[^-]*$`)
	oddByte     = lazyre.MustCompile(`^(\\x[89a-e][1-9a-e]){1,3}$`)
	numbered    = lazyre.MustCompile(`[a-z]{3}\d\d?\W{0,2}$`)
	standard    = lazyre.MustCompile(`(?i)(utf|sha|http|ipv?|int|auth|python|latin|html|json|sqlite|tls|ssl|socks|tcp|udp|bzip|uuid|argon|pbkdf)[v-]?\d\W*$|[a-z-](16|32|64|86)\W*$`)
	loneLetter  = lazyre.MustCompile(`\w\w.* [b-z]\b|\b[b-z] .*\w\w`)
	// spelling takes out the ways in which one string can be written.
	spelling = strings.NewReplacer(`\s+`, " ", `\s*`, "", `\n`, " ", `\t`, " ", `\r`, "", `\`, "", "\n", " ", "\t", " ", "\r", "")
)

func (l literal) rarity() rarity {
	if l.isString {
		plain := punctuation.ReplaceAllString(l.value, "")
		switch {
		case emoji.MatchString(l.value):
			return rare
		case oddByte.MatchString(l.value):
			return named
		case strings.TrimSpace(l.value) == "", plain == "" && strings.HasPrefix(l.value, `\`), l.value == "0":
			return boundary
		case plain == "" && len(l.value) <= 4, len(l.value) == 1:
			return common
		case plain == "" && strings.Trim(l.value, l.value[:1]) == "": // a ruled line
			return named
		case (oneName.MatchString(l.value) || len(l.value) <= 4) && !l.isMadeUp() && !l.isNumbered():
			return named
		}
		return rare
	}
	n, err := strconv.ParseInt(l.value, 0, 64)
	switch {
	case err != nil && isRound.MatchString(l.value), err == nil && n <= 1:
		return boundary
	case err == nil && (n <= 2 || n <= 0xff && strings.HasPrefix(l.value, "0x")):
		return common
	case err != nil && strings.HasPrefix(l.value, "1e"), err == nil && (n < 600 || n&(n-1) == 0 || n&(n+1) == 0 || n%100 == 0):
		return named
	}
	return rare
}

// number returns what a literal counts, or 0.
func (l literal) number() float64 {
	n, _ := strconv.ParseFloat(l.value, 64)
	return n
}

// isMadeUp reports whether a string has a word that people use only for examples.
func (l literal) isMadeUp() bool {
	return l.isString && slices.ContainsFunc(l.words(), madeUp.MatchString)
}

// notWords matches the escapes, flags and classes in a pattern or a format.
var notWords = lazyre.MustCompile(`\\[pP]\{\w+\}|\\[ux][[:xdigit:]]{2,4}|\\.|\(\?\w+|a-[fz]|A-[FZ]|\d-\d|\$?\{[\w,]*\}|%[\d.]*[a-z]`)

// plainWords returns the words and numbers that a value spells out, in lower case.
func (l literal) plainWords() []string { return lowerWords(notWords.ReplaceAllString(l.value, " ")) }

func (l literal) hasDigits() bool {
	return l.isString && strings.ContainsAny(strings.Join(l.plainWords(), ""), "123456789")
}

func lowerWords(text string) []string {
	return strings.Fields(strings.ToLower(strings.Join(wordOrSum.FindAllString(text, -1), " ")))
}

// token matches what a rule may take for the whole of an input: a word, a sign, or nothing in brackets.
var token = lazyre.MustCompile(`^(\W{0,2}([\pL_]+-?\d*|0|\\\w+)\W{0,3}|\W{0,2}|\.+|[-=<>!]+|\*+|/+|"+|'+|\s+|0\.0|1)$`)

func (l literal) isToken() bool { return !l.isString || token.MatchString(l.value) }

// isNumbered reports whether a string ends with a name such as user2, as examples have.
func (l literal) isNumbered() bool {
	return numbered.MatchString(l.value) && !standard.MatchString(l.value)
}

// isFigure reports whether a value has figures that are particular to one result.
func (l literal) isFigure() bool {
	return l.rarity() == rare && figures.MatchString(l.value) && !wellKnown.MatchString(l.value) && !wording.MatchString(l.value)
}

var codePoint = lazyre.MustCompile(`\\(u\{[[:xdigit:]]{1,6}\}|u[[:xdigit:]]{4}|U00[[:xdigit:]]{6})`)

func decodeEscapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return codePoint.ReplaceAllStringFunc(text, func(escape string) string {
		n, _ := strconv.ParseInt(strings.Trim(escape[2:], "{}"), 16, 32) // the pattern has only digits there
		return string(rune(n))
	})
}

// key is a value as it is compared with others. A pattern is without its anchors.
func (l literal) key() string {
	l.value = decodeEscapes(l.value)
	if len(l.value) > 3 {
		return spelling.Replace(strings.TrimSuffix(strings.TrimPrefix(l.value, "^"), "$"))
	}
	return spelling.Replace(l.value)
}

func (l literal) words() []string { return wordOrSum.FindAllString(l.key(), -1) }
