package secrets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeysAndCardNumbers(t *testing.T) {
	// The keys are put together here, so that no scanner takes them for real ones.
	for text, want := range map[string]bool{
		"Use sk-" + strings.Repeat("aB3", 8) + ".":     true,
		"AKIA" + strings.Repeat("Q7", 8):               true,
		"token=ghp_" + strings.Repeat("x9", 18):        true,
		"-----BEGIN RSA " + "PRIVATE KEY-----":         true,
		"We use task-based-routing-of-all-the-request": false,
		"sk-learn-is-a-library-for-machine-learning":   false,
	} {
		assert.Equal(t, want, HasKey(text), text)
	}
	// These are the card networks' published test numbers.
	for text, want := range map[string]bool{
		"Card 4111111111111111.":       true,
		"4111 1111 1111 1111 12/29":    true,
		"5555-5555-5555-4444":          true,
		"Amex 3782 822463 10005":       true,
		"4111111111111112":             false,
		"order 41111111111111110":      false,
		"pi is 3.4111111111111111":     false,
		"id a4111111111111111":         false,
		"the card ending in 1111":      false,
		"at 1790000000000000 in epoch": false,
	} {
		assert.Equal(t, want, HasCardNumber(text), text)
	}
}

func TestSecretsAreMaskedAndNearMissesStay(t *testing.T) {
	key := "sk-" + strings.Repeat("aB3", 8)
	pem := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + strings.Repeat(
		"MIIEow0123456789\n",
		3,
	) + "Ab1=\n-----END RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"Pay with 4111 1111 1111 1111 12/29": "Pay with [masked card] 12/29",
		"İİ api_key=" + key + " ok":          "İİ api_key=[masked key] ok",
		"password: swordfish\nuser: ann":     "password: ••••\nuser: ann",
		"my password: hunter2 thanks":        "my password: •••• thanks",
		"Basic YW5uOnMzY3JldA==":             "Basic ••••",
		`{"a":"1\n` + key + `"}`:             `{"a":"1\n[masked key]"}`,
		`{"a":"1\t4111111111111111"}`:        `{"a":"1\t[masked card]"}`,
		pem:                                  "[masked key] RSA PRIVATE KEY-----",
	} {
		assert.Equal(t, want, Mask(text))
		assert.Equal(t, want, Mask(want), "masking again")
	}
	for _, text := range []string{
		"Order 4111111111111112 has shipped", "Order ORD-4111111111111111", "Basic understanding of bearer certificates.",
		"Reset your password: click the link", "token = os.environ['TOKEN']", "token = next_token()", "max_tokens=4096",
		"secret: self.secret", "https://example.com:8080/a",
	} {
		assert.Equal(t, text, Mask(text))
	}
}

func TestArgumentsThatAreJSONInATextStayJSON(t *testing.T) {
	masked := new(Masker).Value("arguments", `{"card": 4111111111111111, "amount": 20}`)
	assert.JSONEq(t, `{"card": "[masked card]", "amount": 20}`, masked.(string))
}

func BenchmarkMask(b *testing.B) {
	text := strings.Repeat("The customer asked to move order 48113 to Friday, and the agent used 212 tokens. ", 25)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Mask(text)
	}
}
