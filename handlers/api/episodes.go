package api

import (
	"bytes"
	"context"
	"iter"
	"net/http"
	"time"

	"tenure/core/evidence"
	"tenure/core/formats/importer"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
)

// EpisodeKey addresses one episode.
type EpisodeKey struct {
	Named
	ID string `path:"id"`
}

func (s *server) episodeRoutes() {
	register(s, operation("POST /episodes", "Report episodes"), s.reportEpisodes)
	s.takesEpisodes("POST /episodes")
	serveAlone(s, "GET /episodes", "List episodes", s.listEpisodes)
	export(s, operation("GET /episodes", "List episodes, each whole"), s.exportEpisodes)
	serve(s, "GET /agents/{name}/episodes/{id}", "Get an episode",
		func(ctx context.Context, actor auth.Actor, in *EpisodeKey) (evidence.ReviewedEpisode, error) {
			return s.core.Episodes.Get(ctx, actor, in.Name, in.ID)
		})
	serve(s, "POST /agents/{name}/episodes/{id}/feedback", "Rate an episode", onEpisode(s.core.Episodes.Rate))
	serve(s, "POST /agents/{name}/episodes/{id}/amendments", "Amend an episode", onEpisode(s.core.Episodes.Amend))
	serve(s, "POST /agents/{name}/episodes/{id}/erase", "Erase an episode's text",
		func(ctx context.Context, actor auth.Actor, in *EpisodeKey) (evidence.Erasure, error) {
			return s.core.Retention.EraseEpisode(ctx, actor, in.Name, in.ID)
		})
	serveEmpty(s, "POST /approvals/{id}/erase", "Erase a request's text", onlyNumber(s.core.Retention.EraseRequest))
	serve(s, "POST /recall", "Recall past episodes", withBody(s.core.Recall.Search))
}

type episodeChange[Body any] struct {
	EpisodeKey
	Body Body
}

func onEpisode[Body any](
	act func(ctx context.Context, actor auth.Actor, agent, id string, body Body) (evidence.ReviewedEpisode, error),
) handler[episodeChange[Body], evidence.ReviewedEpisode] {
	return func(ctx context.Context, actor auth.Actor, in *episodeChange[Body]) (evidence.ReviewedEpisode, error) {
		return act(ctx, actor, in.Name, in.ID, in.Body)
	}
}

func (u *Upload) episodes() iter.Seq2[importer.Row, error] {
	return importer.Decode(bytes.NewReader(u.bytes), u.mediaType == MIMENDJSON, time.Now())
}

// receiptReply is a receipt that is also an RFC 9457 problem when not all could be read, or every row was refused.
type receiptReply struct {
	Status      int
	ContentType string `header:"Content-Type"`
	Body        struct {
		fleet.Receipt
		Title  string `json:"title,omitempty"`
		Status int    `json:"status,omitempty"`
		Detail string `json:"detail,omitempty"`
	}
}

// replyWith sends the receipt even with an error in the input, since the rows before that error are stored.
func replyWith(ctx context.Context, receipt fleet.Receipt, err error) (*receiptReply, error) {
	if err == nil && receipt.AllRefused() {
		first := receipt.Rejected[0]
		err = fault.New(fault.Invalid, "every row was refused; line %d: %s", first.Line, first.Message)
	}
	if err != nil && !fault.Is(err, fault.Invalid) && !fault.Is(err, fault.TooLarge) {
		return nil, err
	}
	out := &receiptReply{Status: http.StatusOK, ContentType: "application/json"}
	out.Body.Receipt = receipt
	if err != nil {
		problem := Problem(ctx, err)
		out.Status = problem.Status
		out.ContentType = "application/problem+json"
		out.Body.Title = problem.Title
		out.Body.Status = problem.Status
		out.Body.Detail = problem.Detail
	}
	return out, nil
}

func (s *server) reportEpisodes(ctx context.Context, actor auth.Actor, in *Upload) (*receiptReply, error) {
	receipt, err := s.core.Episodes.Report(ctx, actor, in.episodes())
	if err != nil {
		setRefusal(ctx, refusalIn(err))
	} else if len(receipt.Rejected) > 0 {
		setRefusal(ctx, receipt.Rejected[0].Message)
	}
	return replyWith(ctx, receipt, err)
}

func (s *server) listEpisodes(ctx context.Context, actor auth.Actor, in *struct {
	fleet.EpisodeFilter
	listing.Request
}) (listing.Page[fleet.Episode], error) {
	list, err := s.core.Episodes.List(ctx, actor, in.EpisodeFilter, in.Request)
	return list.Page, err
}

func (s *server) exportEpisodes(ctx context.Context, actor auth.Actor, in *struct {
	fleet.EpisodeFilter
	listing.Request
}) (listing.Page[fleet.Episode], error) {
	return s.core.Episodes.ListWhole(ctx, actor, in.EpisodeFilter, in.Request)
}
