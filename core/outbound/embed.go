package outbound

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
)

// One request for embeddings holds embedBatch texts, whose vectors fit embedReplyBytes at 8,192 dimensions.
const (
	embedBatch      = 64
	embedReplyBytes = 32 << 20
)

// Embed returns a vector for each text, in order and all of one length. It fails as Call does.
func (c *Client) Embed(ctx context.Context, endpoint fleet.Endpoint, texts []string) ([][]float32, error) {
	if !endpoint.IsModel() {
		return nil, fault.InField("kind", "must be openai for embeddings")
	}
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, embedBatch) {
		var embeddings struct{ Data []embedding }
		question := map[string]any{"model": endpoint.Model, "input": batch}
		_, err := c.callModel(ctx, endpoint, "embeddings", Limits{ReplyBytes: embedReplyBytes}, question, &embeddings)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, inOrder(embeddings.Data, len(batch))...)
	}
	if slices.ContainsFunc(vectors, func(vector []float32) bool { return len(vector) == 0 || len(vector) != len(vectors[0]) }) {
		return nil, fail(Malformed, "the reply does not hold one vector for each text, all of one length")
	}
	return vectors, nil
}

type embedding struct {
	Index  int
	Vector []float32 `json:"embedding"`
}

// inOrder places the embeddings by their index, and leaves nil where one is missing.
func inOrder(embeddings []embedding, count int) [][]float32 {
	vectors := make([][]float32, count)
	for _, given := range embeddings {
		if given.Index >= 0 && given.Index < count {
			vectors[given.Index] = given.Vector
		}
	}
	return vectors
}

// IsBusy reports whether a call failed because its endpoint asked for fewer.
func IsBusy(err error) bool {
	failure, failed := errors.AsType[*Failure](err)
	return failed && harness.IsBusy(failure.Status)
}

// MayBlameInput reports whether a call to a model may have failed for what it was sent, such as too long a text.
// Local servers answer that with 500. A limit, a time-out or a gateway's error says nothing of the input.
func MayBlameInput(err error) bool {
	failure, failed := errors.AsType[*Failure](err)
	if !failed {
		return false
	}
	return failure.Kind == Malformed || slices.Contains([]int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError,
	}, failure.Status)
}
