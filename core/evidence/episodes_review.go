package evidence

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"tenure/core/base"
	"tenure/core/levels"

	"tenure/core/rules/attribution"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/judging"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// ReviewedEpisode is an episode with what people have added to it.
type ReviewedEpisode struct {
	fleet.Episode
	Quality *float64     `json:"quality" doc:"Its score, moved by its mean rating"`
	EFC     *routing.EFC `json:"efc,omitempty" doc:"Left out for an episode without a quality"`
	// RatedDown says that its ratings make a reported success a failure in readiness and exams.
	RatedDown  bool                `json:"failed_by_feedback"`
	Feedback   []fleet.Feedback    `json:"feedback"`
	Amendments []fleet.Amendment   `json:"amendments"`
	Verdicts   []judging.Verdict   `json:"judge_verdicts,omitempty" doc:"All that a judge has said of it. Those that count are in rules.answers"`
	Source     *attribution.Source `json:"source,omitempty" doc:"The subtask of a pipeline that it came from"`
	Outage     *fleet.MarkedOutage `json:"outage,omitempty" doc:"The marked outage that keeps it from counting"`

	TextPurgedAt *time.Time `json:"text_purged_at,omitempty" doc:"When retention or an admin removed its text"`
}

// LoadEpisode returns an episode with its reviews, its sources and its EFC.
func LoadEpisode(tx *store.Tx, agent, id string) (reviewed ReviewedEpisode, err error) {
	reviewed.Episode, err = tx.Episodes().Get(agent, id)
	if fault.Is(err, fault.NotFound) {
		return reviewed, explainMissing(tx, agent, id, err)
	}
	if err != nil {
		return reviewed, err
	}
	reviewed.Sources = reviewed.AllSources()
	text, err := tx.Retention().TextOf(reviewed.Seq)
	if err != nil {
		return reviewed, err
	}
	reviewed.TextPurgedAt = text.TextPurgedAt
	if reviewed.Feedback, err = tx.Reviews().Feedback(reviewed.Seq); err != nil {
		return reviewed, err
	}
	if reviewed.Verdicts, err = tx.Judges().Verdicts(reviewed.Seq); err != nil {
		return reviewed, err
	}
	if reviewed.Source, err = tx.Pipelines().OfEpisode(reviewed.AgentID, id); err != nil {
		return reviewed, err
	}
	if reviewed.Outage, err = tx.Outages().Covering(reviewed.Seq); err != nil {
		return reviewed, err
	}
	if reviewed.Amendments, err = tx.Reviews().Amendments(reviewed.Seq); err != nil {
		return reviewed, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return reviewed, err
	}
	reviewed.Quality = reviewed.Episode.Quality(current.FeedbackWeight)
	reviewed.RatedDown = reviewed.Outcome() == fleet.Succeeded && reviewed.Rating != nil &&
		stats.AtMost(*reviewed.Rating, current.FailingRating)
	if reviewed.Quality == nil {
		return reviewed, nil
	}
	length, err := tx.Domains().OwnLength(reviewed.TaskType)
	if err != nil {
		return reviewed, err
	}
	reviewed.EFC = new(
		routing.NewEFC(*reviewed.Quality, text.TrajectoryLength, *cmp.Or(length, new(current.UnlearntLength())), current.Routing),
	)
	return reviewed, nil
}

// Rate adds a person's feedback to an episode, in the place of any that they gave it before.
func (s Episodes) Rate(
	ctx context.Context, actor auth.Actor, agent, id string, feedback fleet.Feedback,
) (ReviewedEpisode, error) {
	return s.review(ctx, actor, agent, id, func(tx *store.Tx, episode fleet.Episode) (auth.AuditEntry, error) {
		feedback.Note = strings.TrimSpace(feedback.Note)
		feedback.Category = strings.TrimSpace(feedback.Category)
		feedback.Author = actor.Name
		feedback.AuthorID = actor.UserID
		feedback.At = tx.Now
		entry := auth.AuditEntry{
			Action: "episode.rated",
			Summary: base.WithReason(
				fmt.Sprintf("Rated the episode %s of %s %+g", id, agent, feedback.Score), base.Excerpt(feedback.Note),
			),
		}
		if err := feedback.Validate(); err != nil {
			return entry, err
		}
		return entry, tx.Reviews().ReplaceFeedback(episode.Seq, feedback)
	})
}

// Amend corrects an episode's outcome, intervention or violations. What was reported is kept.
func (s Episodes) Amend(
	ctx context.Context, actor auth.Actor, agent, id string, correction fleet.Correction,
) (ReviewedEpisode, error) {
	return s.review(ctx, actor, agent, id, func(tx *store.Tx, episode fleet.Episode) (entry auth.AuditEntry, err error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return entry, err
		}
		amendment := fleet.Amendment{
			Before: episode.Facts(),
			Reason: strings.TrimSpace(correction.Reason),
			Author: actor.Name,
			At:     tx.Now,
		}
		if amendment.After, err = correction.Apply(amendment.Before, current.ViolationPenalties.Compliance); err != nil {
			return entry, err
		}
		entry = base.ChangeEntry("episode", id, amendment.Before, amendment.After)
		entry.Action = "episode.amended"
		entry.Summary = base.WithReason(fmt.Sprintf("Amended the episode %s of %s", id, agent), amendment.Reason)
		return entry, AmendEpisode(tx, episode, amendment)
	})
}

// AmendEpisode records an amendment of an episode whose agent is locked, and gives the episode its new values.
func AmendEpisode(tx *store.Tx, stored fleet.Episode, amendment fleet.Amendment) error {
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	if err := tx.Reviews().AddAmendment(stored.Seq, amendment); err != nil {
		return err
	}
	episode := stored
	episode.Amend(amendment, current.ViolationPenalties.Compliance)
	return StoreRevision(tx, stored, episode)
}

// episodeChange changes an episode, and describes that for the audit log.
type episodeChange func(*store.Tx, fleet.Episode) (auth.AuditEntry, error)

func (s Episodes) review(ctx context.Context, actor auth.Actor, name, id string, change episodeChange) (ReviewedEpisode, error) {
	return base.Write(ctx, s.db, actor, auth.Review, func(tx *store.Tx) (ReviewedEpisode, error) {
		return ReviewEpisode(tx, actor, name, id, change)
	})
}

// ReviewEpisode makes a change under the agent's lock, and carries it into its task and the verdicts on the agent's conduct.
func ReviewEpisode(tx *store.Tx, actor auth.Actor, name, id string, change episodeChange) (after ReviewedEpisode, err error) {
	agent, err := tx.Agents().Lock(name)
	if err != nil {
		return after, err
	}
	before, err := tx.Episodes().Get(name, id)
	if err != nil {
		return after, err
	}
	entry, err := change(tx, before)
	if err != nil {
		return after, err
	}
	entry.AgentID = &agent.ID
	if err := tx.Audit().Append(actor, entry); err != nil {
		return after, err
	}
	if after, err = LoadEpisode(tx, name, id); err != nil {
		return after, err
	}
	if err := followEpisode(tx, actor, before, after.Episode); err != nil {
		return after, err
	}
	if hasCriticalViolation(&after.Episode) && !hasCriticalViolation(&before) {
		return after, levels.WatchConduct(tx, []fleet.Agent{agent}, nil, []int64{before.Seq})
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return after, err
	}
	return after, levels.ReviewAgent(tx, agent, current)
}
