// Package secrets finds keys, passwords and card numbers in text, and masks them.
package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// keyPatterns match the keys of common providers. Each starts with a literal, which regexp finds at memory speed.
var keyPatterns = []*regexp.Regexp{
	regexp.MustCompile(`sk-[A-Za-z0-9_-]{20,}`),      // OpenAI and Anthropic
	regexp.MustCompile(`sk_live_[A-Za-z0-9]{16,}`),   // Stripe
	regexp.MustCompile(`AKIA[0-9A-Z]{16}`),           // AWS
	regexp.MustCompile(`AIza[A-Za-z0-9_-]{35}`),      // Google
	regexp.MustCompile(`gh[pousr]_[A-Za-z0-9]{36,}`), // GitHub
	regexp.MustCompile(`github_pat_[A-Za-z0-9_]{22,}`),
	regexp.MustCompile(`xox[abprs]-[A-Za-z0-9-]{10,}`),             // Slack
	regexp.MustCompile(`glpat-[A-Za-z0-9_-]{20,}`),                 // GitLab
	regexp.MustCompile(`hf_[A-Za-z0-9]{30,}`),                      // Hugging Face
	regexp.MustCompile(`tenure_[A-Z2-7]{40}`),                      // Tenure's own
	regexp.MustCompile(`eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`), // a signed JSON Web Token
	regexp.MustCompile(
		`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\n)*[A-Za-z0-9+/=]{16,})*(?:(?:\s|\\n)+[A-Za-z0-9+/=]*\s*-----END)?`,
	),
}

// HasKey reports whether a text holds an API key, or held one before it was masked.
func HasKey(text string) bool {
	holds := func(pattern *regexp.Regexp) bool { return len(findKeys(text, pattern)) > 0 }
	return strings.Contains(text, HiddenKey) || slices.ContainsFunc(keyPatterns, holds)
}

func maskKeys(text string) string {
	for _, pattern := range keyPatterns {
		text = replace(text, findKeys(text, pattern), HiddenKey)
	}
	return text
}

// findKeys gives the start and end of each key. A key starts a word and has a digit or a capital,
// so "task-based-routing-of-requests" is none.
func findKeys(text string, pattern *regexp.Regexp) [][]int {
	if prefix, _ := pattern.LiteralPrefix(); !strings.Contains(text, prefix) { // most texts are too short to start a search for
		return nil
	}
	return slices.DeleteFunc(pattern.FindAllStringIndex(text, -1), func(match []int) bool {
		key := text[match[0]:match[1]]
		return inWord(text, match[0]) || !strings.ContainsAny(key, "0123456789") && key == strings.ToLower(key)
	})
}

// HasCardNumber reports whether a text holds the number of a payment card, or held one before it was masked.
func HasCardNumber(text string) bool {
	return strings.Contains(text, HiddenCard) || len(findCards(text)) > 0
}

// findCards gives the start and end of each card's number, whole or in groups.
func findCards(text string) (found [][]int) {
	for start := 0; start < len(text); start++ {
		if !isDigit(text[start]) || inWord(text, start) || start > 0 && strings.IndexByte(".-_", text[start-1]) >= 0 {
			continue
		}
		if length := cardLength(text[start:]); length > 0 {
			found = append(found, []int{start, start + length})
			start += length
		}
	}
	return found
}

// cardLength is that of the card's number that a text starts with, or 0. It tries the digits up to the end of each group,
// since an expiry date may follow the number.
func cardLength(text string) int {
	const (
		longest       = 16
		shortestGroup = 4
	)
	digits := make([]byte, 0, longest)
	group := 0
	for i := 0; i < len(text) && len(digits) < longest; i++ {
		if !isDigit(text[i]) {
			if group < shortestGroup || text[i] != ' ' && text[i] != '-' {
				return 0
			}
			group = 0
			continue
		}
		digits = append(digits, text[i])
		group++
		endsWord := i+1 == len(text) || !isAlphanumeric(text[i+1])
		if endsWord && len(digits) >= longest-1 && cardShape.Match(digits) && passesLuhn(digits) {
			return i + 1
		}
	}
	return 0
}

// cardShape has the prefixes and lengths of Visa, Mastercard, American Express and Discover.
var cardShape = regexp.MustCompile(`^(4\d{15}|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|6(011|5\d\d)\d{12})$`)

// passesLuhn tests the check digit, which nine in ten other numbers fail.
func passesLuhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		value := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			value *= 2
		}
		sum += value/10 + value%10
	}
	return sum%10 == 0
}

// inWord reports whether a place in a text follows a letter or a digit. The n of a line break in JSON is no letter.
func inWord(text string, at int) bool {
	afterEscape := at > 1 && text[at-2] == '\\' && strings.IndexByte("nrt", text[at-1]) >= 0
	return at > 0 && isAlphanumeric(text[at-1]) && !afterEscape
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func isAlphanumeric(b byte) bool { return isDigit(b) || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' }
