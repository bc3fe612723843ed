package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// queryTimeout bounds the wait for a query's vector, after which the search goes by its words.
const queryTimeout = 20 * time.Second

// Embedder turns texts into vectors that lie close together when the texts mean the same.
type Embedder interface {
	// Model names the model. Vectors of two models are never compared.
	Model() string
	// Embed returns a vector for each text, all of one length.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Recall finds past episodes that are like a text.
type Recall struct {
	db       *store.DB
	embedder Embedder
}

// NewRecall returns the service over a database.
func NewRecall(db *store.DB, embedder Embedder) Recall {
	return Recall{db: db, embedder: embedder}
}

// The ways that a recall searches.
const (
	ByFullText = "full_text"
	ByMeaning  = "vector"
)

// Recalled is what a recall found, and how.
type Recalled struct {
	Items  []fleet.Recollection `json:"items"`
	Method string               `json:"method" enum:"full_text,vector"`
	Note   string               `json:"note" doc:"Why this method was used, or what it could not see"`
}

// ExportRows returns what an export of it lists.
func (r Recalled) ExportRows() listing.Rows { return listing.RowsOf(r.Items) }

// Search finds episodes by meaning where it can, and by their words otherwise. An agent's own token finds only its own.
func (s Recall) Search(ctx context.Context, actor auth.Actor, query fleet.RecallQuery) (Recalled, error) {
	if actor.AgentID != nil {
		query.Agent = cmp.Or(query.Agent, actor.Name)
	}
	query.Limit = cmp.Or(query.Limit, fleet.DefaultRecallLimit)
	if err := actor.Require(auth.Recall); err != nil {
		return Recalled{}, err
	}
	if err := actor.RequireFor(query.Agent); err != nil {
		return Recalled{}, err
	}
	if err := query.Validate(); err != nil {
		return Recalled{}, err
	}
	vector, note, err := s.embedQuery(ctx, actor.Workspace, query.Query)
	if err != nil {
		return Recalled{}, err
	}
	return base.ReadIf(ctx, s.db, actor, auth.Recall, func(tx *store.Tx) (Recalled, error) {
		found := Recalled{Method: ByFullText, Note: note}
		current, err := tx.Policies().Current()
		if err != nil {
			return found, err
		}
		if query.Agent != "" {
			if _, err := tx.Agents().Get(query.Agent); err != nil {
				return found, err
			}
		}
		if vector == nil {
			err = found.byWords(tx, query, current.FeedbackWeight)
			return found, err
		}
		found.Method = ByMeaning
		found.Items, err = tx.Recall().ByMeaning(query, s.embedder.Model(), vector, current.FeedbackWeight)
		return found, err
	})
}

func (r *Recalled) byWords(tx *store.Tx, query fleet.RecallQuery, feedbackWeight float64) (err error) {
	if r.Items, err = tx.Recall().ByWords(query, feedbackWeight); err != nil {
		return err
	}
	backlogged, err := tx.Recall().Backlogged()
	if err != nil {
		return err
	}
	if backlogged {
		r.Note = strings.TrimSpace(
			r.Note + " Many new episodes are still waiting to be indexed, and only the newest of those were searched.",
		)
	}
	return nil
}

// embedQuery returns the vector to search by, or nil with the reason why words have to do.
func (s Recall) embedQuery(
	ctx context.Context, workspace auth.Workspace, text string,
) (vector []float32, note string, err error) {
	note, err = s.whyNotByMeaning(ctx, workspace)
	if note != "" || err != nil {
		return nil, note, err
	}
	coverage, err := base.InTransaction(ctx, s.db.Read, workspace, func(tx *store.Tx) (store.Coverage, error) {
		return tx.Recall().Coverage(s.embedder.Model())
	})
	if err != nil || !coverage.AnyEmbedded {
		return nil, "No episode has been embedded yet.", err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	vectors, failure := s.embedder.Embed(ctx, []string{text})
	switch {
	case failure != nil:
		return nil, fmt.Sprintf("The embeddings endpoint failed: %v.", failure), nil
	case !hasDirection(vectors[0]):
		return nil, "The model found no meaning in the query.", nil
	case coverage.Waiting > 0:
		note = fmt.Sprintf("It could not yet see %s, still to be embedded.", stats.Plural(coverage.Waiting, "episode"))
	}
	return vectors[0], note, nil
}

func hasDirection(vector []float32) bool {
	return slices.ContainsFunc(vector, func(part float32) bool { return part != 0 })
}

// whyNotByMeaning is empty where a workspace can be searched by meaning.
func (s Recall) whyNotByMeaning(ctx context.Context, workspace auth.Workspace) (string, error) {
	switch {
	case s.embedder == nil:
		return "The server has no embeddings endpoint, which searching by meaning needs.", nil
	case workspace.Simulated:
		return "Simulated episodes are not sent to the embeddings endpoint.", nil
	}
	installed, err := base.InTransaction(ctx, s.db.Read, workspace, func(tx *store.Tx) (bool, error) {
		return tx.Recall().HasVectors()
	})
	if err != nil || installed {
		return "", err
	}
	return "The database has no pgvector, which searching by meaning needs.", nil
}

// RecallChoices are what a recall can be narrowed to.
type RecallChoices struct{ Agents, Roles []string }

// Choices lists the agents and their roles.
func (s Recall) Choices(ctx context.Context, actor auth.Actor) (RecallChoices, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (choices RecallChoices, err error) {
		if choices.Agents, err = tx.Agents().Names(); err != nil {
			return choices, err
		}
		choices.Roles, err = tx.Recall().Roles()
		return choices, err
	})
}
