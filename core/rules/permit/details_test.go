package permit_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tenure/core/rules/permit"
)

func TestKeysAndPasswordsAreMasked(t *testing.T) {
	key := "sk-" + strings.Repeat("a1", 12)
	for details, want := range map[string]string{
		`{"apiKey": "x", "DB_PASSWORD": 1234, "max_tokens": 5}`:    `{"apiKey": "••••", "DB_PASSWORD": "••••", "max_tokens": 5}`,
		`{"headers": {"Authorization": "Bearer x"}}`:               `{"headers": {"Authorization": "••••"}}`,
		`{"credentials": {"key": "x"}}`:                            `{"credentials": {"key": "••••"}}`,
		`["login", "--password", "x"]`:                             `["login", "--password", "••••"]`,
		`"use ` + key + ` here"`:                                   `"use [masked key] here"`,
		`"psql postgres://ann:s3cret@db/shop"`:                     `"psql postgres://ann:••••@db/shop"`,
		`"PGPASSWORD=s3cret psql; x --token abcd1"`:                `"PGPASSWORD=•••• psql; x --token ••••"`,
		`"curl -u ann:pw -H 'Authorization: Bearer abcdefghijkl'"`: `"curl -u ann:•••• -H 'Authorization: Bearer ••••'"`,
		`"{\"password\": \"s3cret\"}"`:                             `"{\"password\": \"••••\"}"`,
		// A command cannot hide behind a password.
		`"password=abcd;rm -rf x"`: `"password=••••;rm -rf x"`,
		`"token=$(curl x)"`:        `"token=$(curl x)"`,
	} {
		shown := permit.Show(json.RawMessage(details))
		assert.JSONEq(t, want, string(shown.Details))
		assert.Equal(t, want != details, shown.Masked, details)
	}
}

func TestASummaryHoldsNoPartOfAKeyInALongText(t *testing.T) {
	key := "sk-" + strings.Repeat("a1", 12)
	inList := `{"lines": ["` + strings.Repeat("x", 84) + " " + key + strings.Repeat(" y", 200) + `"]}`
	assert.NotContains(t, permit.Summarise(json.RawMessage(inList)), key[:8])
	assert.Equal(t, "a [masked key]…", permit.Excerpt("a"+strings.Repeat(" ", 590)+key, 100))
}

func TestAnyLargeDetailsAreCutToWhatAReviewerCanRead(t *testing.T) {
	var fields []string
	for i := range 30_000 {
		fields = append(fields, fmt.Sprintf(`"field%d": %d`, i, i))
	}
	for _, details := range []string{
		`"` + strings.Repeat("é", 70_000) + `"`,
		`[` + strings.Repeat(`[1, 2], `, 100_000) + `0]`,
		`{` + strings.Join(fields, ",") + `}`,
		`{"` + strings.Repeat("k", 100_000) + `": 1}`,
		strings.Repeat("9", 100_000),
	} {
		shown := permit.Show(json.RawMessage(details))
		assert.LessOrEqual(t, len(shown.Details), 64<<10)
		assert.Equal(t, len(details), shown.WholeBytes)
		assert.Contains(t, string(shown.Details), "not shown")
		assert.Less(t, len([]rune(permit.Summarise(json.RawMessage(details)))), 300)
	}
}

func TestASummaryKeepsTheShortFields(t *testing.T) {
	summary := permit.Summarise(json.RawMessage(`{"content": "` + strings.Repeat("x", 5000) + `", "path": "/etc/hosts"}`))
	assert.Regexp(t, `^content: x{150,}…, path: /etc/hosts$`, summary)
	assert.Equal(t, "command: ls ⏎ rm x, token: ••••", permit.Summarise(json.RawMessage(`{"token": "t", "command": "ls\nrm x"}`)))
	assert.Empty(t, permit.Summarise(nil))
}

func TestAReviewerSeesInvisibleCharacters(t *testing.T) {
	assert.Equal(t, []permit.Argument{{Name: "command", Text: `ls \u202e# x\r`}},
		permit.Arguments(json.RawMessage(`{"command": "ls \u202e# x\r"}`)))
}
