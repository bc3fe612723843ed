package fleet

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tenure/core/rules/fault"
)

// Limits on what an endpoint adds to its requests.
const (
	maxHeaders       = 20
	maxHeaderBytes   = 2048
	maxTemplateBytes = 64 << 10
)

// SecretPlaceholder stands for the endpoint's secret in the value of a header.
const SecretPlaceholder = "{{secret}}"

// Placeholder matches a name in double braces, in a text of a request's template.
var Placeholder = regexp.MustCompile(`\{\{\s*([\w.]+)\s*\}\}`)

// templateNames are the fields of a request that a template may use. A path may go on into one, as in context.order.
var templateNames = []string{
	"input", "messages", "context", "tools", "conversation_id", "request_id", "seed", "evaluation", "degradation",
}

var (
	headerName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	// credentialHeader matches the names of headers that carry a credential.
	credentialHeader = regexp.MustCompile(
		`(?i)authorization|cookie|password|secret|token$|(api|subscription|access|functions)-?key`,
	)
	// transportHeaders are set by the connection itself.
	transportHeaders = []string{"host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"}
)

func (e Endpoint) checkHeaders() error {
	if len(e.Headers) > maxHeaders {
		return fault.InField("headers", "are over the limit of %d", maxHeaders)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		value := e.Headers[name]
		switch {
		case !headerName.MatchString(name) || slices.Contains(transportHeaders, strings.ToLower(name)):
			return fault.InField("headers", "cannot hold one named %q", Clip(name, 60))
		case len(name)+len(value) > maxHeaderBytes || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }):
			return fault.InField("headers", "must each be one line of ASCII, of at most %d bytes", maxHeaderBytes)
		case credentialHeader.MatchString(name) && !strings.Contains(value, SecretPlaceholder):
			return fault.InField("headers", "are shown to everyone, so write %s in %s, and give its value as the secret",
				SecretPlaceholder, name)
		}
	}
	return nil
}

// checkShape refuses a template or a path that could not be used.
func (e Endpoint) checkShape() error {
	if e.Kind != HTTPEndpoint && e.RequestTemplate != nil {
		return fault.InField("request_template", "is only for an http endpoint")
	}
	if e.Kind != HTTPEndpoint && e.ResponsePath+e.ToolCallsPath != "" {
		return fault.InField("response_path", "and tool_calls_path are only for an http endpoint")
	}
	if err := fault.First(
		CheckLabel("response_path", e.ResponsePath),
		CheckLabel("tool_calls_path", e.ToolCallsPath),
	); err != nil {
		return err
	}
	if e.RequestTemplate == nil {
		return nil
	}
	encoded, err := json.Marshal(e.RequestTemplate)
	if err != nil || len(encoded) > maxTemplateBytes || strings.Contains(string(encoded), `\u0000`) {
		return fault.InField("request_template", "must be a JSON object of at most %d KiB, without NUL", maxTemplateBytes>>10)
	}
	asks := false
	for _, match := range Placeholder.FindAllStringSubmatch(string(encoded), -1) {
		name, _, _ := strings.Cut(match[1], ".")
		if !slices.Contains(templateNames, name) {
			return fault.InField("request_template", "has %s, but can use only %s",
				Shorten(match[0], 60), strings.Join(templateNames, ", "))
		}
		asks = asks || name == "input" || name == "messages" || name == "context"
	}
	if !asks {
		return fault.InField("request_template", "needs {{input}}, {{messages}} or {{context}}, or it would ask nothing")
	}
	return nil
}
