package outbound

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
)

// These make the faster JSON library write as encoding/json does, and read as leniently.
var (
	writingOptions = jsonv1.DefaultOptionsV1()
	readingOptions = jsonv2.JoinOptions(
		jsonv2.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	)
)

// callModel posts to a route of an OpenAI-compatible endpoint, and reads the reply into answer.
// OpenAI's own library would be a third of all the code that is compiled, for these two routes.
func (c *Client) callModel(
	ctx context.Context, endpoint fleet.Endpoint, route string, limits Limits, question, answer any,
) (Reply, error) {
	base, err := url.Parse(endpoint.URL)
	if err != nil {
		return Reply{}, fleet.CheckURL("url", endpoint.URL) // err would quote the address, which may hold a key
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions"), "/embeddings")
	body, err := jsonv2.Marshal(question, writingOptions)
	if err != nil {
		return Reply{}, fmt.Errorf("encoding a request to a model: %w", err)
	}
	reply, err := c.callAt(ctx, endpoint, base.JoinPath(route).String(), body, limits)
	if failure, failed := errors.AsType[*Failure](err); failed && failure.Status >= http.StatusInternalServerError {
		failure.Kind = Unreachable // an outage at the provider says nothing of the model's work
	}
	if err != nil {
		return reply, err
	}
	if jsonv2.Unmarshal(reply.Body, answer, readingOptions) != nil {
		return reply, fail(Malformed, "the reply is not in OpenAI's format; the address usually ends in /v1")
	}
	return reply, nil
}

// Prompt is one question to a model.
type Prompt struct {
	System, User string
	Seed         uint32
}

// ChatReply is a model's answer. A count of tokens is nil when it was not reported.
type ChatReply struct {
	Reply
	// Text leaves out what the model thought aloud.
	Text string
	// OutputTokens include those of its reasoning.
	InputTokens, OutputTokens, CacheReadTokens *int64
	// message is the model's message as it came, which may be empty.
	message gjson.Result
}

// Chat puts a prompt to a model. It fails as Call does, and also for an answer that was cut off or refused.
// The reply then still has its text, and the tokens that were paid for.
func (c *Client) Chat(ctx context.Context, endpoint fleet.Endpoint, prompt Prompt, limits Limits) (ChatReply, error) {
	system := strings.TrimSpace(endpoint.SystemPrompt + "\n\n" + prompt.System)
	messages := []json.RawMessage{harness.NewMessage("system", system), harness.NewMessage("user", prompt.User)}
	return c.complete(ctx, endpoint, chatRequest{Messages: messages}, prompt.Seed, limits)
}

// chatRequest is what Tenure sends to get a chat completion.
type chatRequest struct {
	Messages []json.RawMessage `json:"messages"`
	Model    string            `json:"model"`
	Seed     *uint32           `json:"seed,omitempty"`
	Tools    []offeredTool     `json:"tools,omitempty"`
}

type offeredTool struct {
	Function harness.Tool `json:"function"`
	Type     string       `json:"type"`
}

// complete asks for a chat completion. An endpoint that refuses the seed, as Gemini does, is asked again without it.
func (c *Client) complete(
	ctx context.Context, endpoint fleet.Endpoint, question chatRequest, seed uint32, limits Limits,
) (ChatReply, error) {
	question.Model = endpoint.Model
	lane := c.laneOf(endpoint)
	seeded := !lane.refusesSeed.Load()
	if seeded {
		question.Seed = new(seed >> 1) // some servers hold it in 32 signed bits
	}
	var read completion
	reply, err := c.callModel(ctx, endpoint, "chat/completions", limits, question, &read)
	isRejected := reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity
	if seeded && isRejected && bytes.Contains(reply.Body, []byte("seed")) {
		question.Seed = nil
		reply, err = c.callModel(ctx, endpoint, "chat/completions", limits, question, &read)
		if err == nil {
			lane.refusesSeed.Store(true)
		}
	}
	if err != nil {
		return ChatReply{Reply: reply, message: messageIn(reply)}, err
	}
	return read.asReply(reply)
}

// completion is what Tenure reads of a chat completion.
type completion struct {
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct{ Content, Refusal json.RawMessage }
	}
	Usage struct {
		Input  *int64 `json:"prompt_tokens"`
		Output *int64 `json:"completion_tokens"`
		Total  *int64 `json:"total_tokens"`
		Parts  struct {
			Cached *int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func (c completion) asReply(reply Reply) (ChatReply, error) {
	chat := ChatReply{
		Reply:           reply,
		InputTokens:     c.Usage.Input,
		OutputTokens:    c.outputTokens(),
		CacheReadTokens: c.Usage.Parts.Cached,
		message:         messageIn(reply),
	}
	// A router such as OpenRouter has sent its status by the time that the provider behind it fails.
	outage := fail(Unreachable, "the model's provider reported an error in place of an answer")
	if len(c.Choices) == 0 {
		if providerError(reply.Body).IsObject() {
			return chat, outage
		}
		return chat, fail(Malformed, "the reply holds no message from the model")
	}
	choice := c.Choices[0]
	chat.Text = harness.WithoutThinking(harness.ContentText(gjson.ParseBytes(choice.Message.Content)))
	refusal := fleet.CleanText(gjson.ParseBytes(choice.Message.Refusal).Str)
	switch {
	case refusal != "":
		chat.Text = cmp.Or(chat.Text, refusal)
		return chat, fail(Refused, "the model refused to answer")
	case choice.FinishReason == "content_filter":
		return chat, fail(Refused, "the provider's content filter stopped the answer")
	case choice.FinishReason == "length":
		return chat, fail(CutOff, "the answer was cut off at the model's limit on tokens")
	case choice.FinishReason == "error":
		return chat, outage
	}
	return chat, nil
}

// outputTokens counts reasoning as output, which is how it is billed. OpenAI includes it in completion_tokens, while
// Gemini and xAI count it only in the total.
func (c completion) outputTokens() *int64 {
	usage := c.Usage
	if usage.Input == nil || usage.Total == nil {
		return usage.Output
	}
	rest := *usage.Total - *usage.Input
	if rest < 0 || (usage.Output != nil && rest < *usage.Output) {
		return usage.Output
	}
	return &rest
}

func messageIn(reply Reply) gjson.Result { return gjson.GetBytes(reply.Body, "choices.0.message") }
