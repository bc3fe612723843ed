package evidence

import (
	"context"
	"reflect"
	"strings"
	"time"

	"tenure/core/base"
	"tenure/core/levels"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/listing"
	"tenure/store"
)

// checkHold is how long a check that a reviewer has taken is kept from the others.
const checkHold = 15 * time.Minute

// SpotChecks has reviewers check a random few of the episodes that rest on claims.
type SpotChecks struct {
	db *store.DB
	// seed is 0 outside simulations and tests, where nobody must be able to foresee a draw.
	seed uint64
}

// NewSpotChecks returns the service over a database. A seed other than 0 makes its draws repeatable.
func NewSpotChecks(db *store.DB, seed uint64) SpotChecks {
	return SpotChecks{db: db, seed: seed}
}

// List returns a page of checks. Open ones come in the order drawn, and any other list newest first.
func (s SpotChecks) List(
	ctx context.Context, actor auth.Actor, filter graduation.CheckFilter, page listing.Request,
) (listing.Page[graduation.SpotCheck], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[graduation.SpotCheck], error) {
		if err := fleet.CheckLabel("agent", filter.Agent); err != nil {
			return listing.Page[graduation.SpotCheck]{}, err
		}
		return tx.SpotChecks().List(filter, page)
	})
}

// CheckSheet is a check with the work to be checked. Until it is answered, it holds nothing of what was claimed.
type CheckSheet struct {
	graduation.SpotCheck
	Work fleet.Narrative `json:"work" doc:"The task, the tool calls and the answer"`
	// Toward is nil where no level waits on the agent's checks.
	Toward *graduation.Confirmation `json:"toward" doc:"How far the checks are from confirming the next verified level"`
	Open   int                      `json:"open" doc:"The agent's open checks"`
}

// Get returns one check.
func (s SpotChecks) Get(ctx context.Context, actor auth.Actor, id int64) (CheckSheet, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (CheckSheet, error) { return checkSheet(tx, id) })
}

func checkSheet(tx *store.Tx, id int64) (CheckSheet, error) {
	check, err := tx.SpotChecks().Get(id)
	if err != nil {
		return CheckSheet{}, err
	}
	episode, err := tx.Episodes().Get(check.Agent, check.EpisodeID)
	if err != nil {
		return CheckSheet{}, err
	}
	agent, err := tx.Agents().ByID(check.AgentID)
	if err != nil {
		return CheckSheet{}, err
	}
	standing, err := checksOf(tx, agent)
	if err != nil {
		return CheckSheet{}, err
	}
	return CheckSheet{SpotCheck: check, Work: episode.Work(), Toward: standing.Toward, Open: standing.Open}, nil
}

// CheckRequest asks for a check to answer.
type CheckRequest struct {
	Agent string `json:"agent,omitempty" doc:"Empty takes one of any agent"`
}

// Take gives a reviewer the oldest open check that no other has, and keeps it for them for a while.
func (s SpotChecks) Take(ctx context.Context, actor auth.Actor, request CheckRequest) (CheckSheet, error) {
	return base.Write(ctx, s.db, actor, auth.Review, func(tx *store.Tx) (CheckSheet, error) {
		if err := fleet.CheckLabel("agent", request.Agent); err != nil {
			return CheckSheet{}, err
		}
		id, err := tx.SpotChecks().Take(request.Agent, actor.UserID, actor.Name, tx.Now.Add(checkHold))
		if err != nil {
			return CheckSheet{}, err
		}
		if id == nil {
			return CheckSheet{}, fault.New(fault.NotFound, "there is no open spot check that another reviewer has not taken")
		}
		return checkSheet(tx, *id)
	})
}

// AnsweredCheck is a check with what came of its answer.
type AnsweredCheck struct {
	graduation.SpotCheck
	Promotion *graduation.Exam `json:"promotion" doc:"The exam that promoted the agent, if a pass was waiting for this answer"`
}

// Answer stores what a reviewer found, and amends the episode by it. Their own answer, sent again, changes nothing.
func (s SpotChecks) Answer(ctx context.Context, actor auth.Actor, id int64, answer fleet.CheckAnswer) (AnsweredCheck, error) {
	answer.Note = strings.TrimSpace(answer.Note)
	return base.Write(ctx, s.db, actor, auth.Review, func(tx *store.Tx) (AnsweredCheck, error) {
		if err := answer.Validate(); err != nil {
			return AnsweredCheck{}, err
		}
		check, err := lockCheck(tx, id)
		if err != nil {
			return AnsweredCheck{}, err
		}
		isTheirs := reflect.DeepEqual(check.ReviewerID, actor.UserID)
		switch {
		case check.Answer != nil && isTheirs && reflect.DeepEqual(*check.Answer, answer):
			return AnsweredCheck{SpotCheck: check}, nil
		case check.Answer != nil:
			return AnsweredCheck{}, fault.New(fault.Conflict,
				"%s has answered this check already; amend the episode to correct it", *check.Reviewer)
		case check.Status == graduation.CheckLapsed:
			return AnsweredCheck{}, fault.New(fault.Conflict, "this check has lapsed, since its episode no longer counts")
		case check.Reviewer != nil && !isTheirs:
			return AnsweredCheck{}, fault.New(fault.Conflict, "%s has taken this check; take the next one", *check.Reviewer)
		}
		return storeAnswer(tx, actor, check, answer)
	})
}

// lockCheck locks the check's agent first.
func lockCheck(tx *store.Tx, id int64) (graduation.SpotCheck, error) {
	check, err := tx.SpotChecks().Get(id)
	if err != nil {
		return check, err
	}
	if _, err := tx.Agents().LockByID([]int64{check.AgentID}); err != nil {
		return check, err
	}
	return tx.SpotChecks().Lock(id)
}

func storeAnswer(tx *store.Tx, actor auth.Actor, check graduation.SpotCheck, answer fleet.CheckAnswer) (AnsweredCheck, error) {
	if err := tx.SpotChecks().Answer(check.ID, actor.UserID, actor.Name, answer); err != nil {
		return AnsweredCheck{}, err
	}
	amend := func(tx *store.Tx, episode fleet.Episode) (auth.AuditEntry, error) {
		summary := "Checked the episode " + episode.ID + " of " + episode.Agent + ", and " + answer.Finding()
		entry := auth.AuditEntry{Action: "episode.checked", Summary: base.WithReason(summary, base.Excerpt(answer.Note))}
		return entry, amendByAnswer(tx, actor, episode, answer)
	}
	if _, err := ReviewEpisode(tx, actor, check.Agent, check.EpisodeID, amend); err != nil {
		return AnsweredCheck{}, err
	}
	promotion, err := levels.PromoteIfConfirmed(tx, check.AgentID)
	if err != nil {
		return AnsweredCheck{}, err
	}
	check, err = tx.SpotChecks().Get(check.ID)
	return AnsweredCheck{SpotCheck: check, Promotion: promotion}, err
}

// amendByAnswer records an amendment only where the answer differs. Either way the claims that it covers are claims no more.
func amendByAnswer(tx *store.Tx, actor auth.Actor, stored fleet.Episode, answer fleet.CheckAnswer) error {
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	complianceOf := current.ViolationPenalties.Compliance
	episode := stored
	if after, changed := answer.Facts(stored, complianceOf); changed {
		reason := base.WithReason("A spot check", answer.Note)
		amendment := fleet.Amendment{Before: stored.Facts(), After: after, Reason: reason, Author: actor.Name, At: tx.Now}
		if err := tx.Reviews().AddAmendment(stored.Seq, amendment); err != nil {
			return err
		}
		episode.Amend(amendment, complianceOf)
	}
	if answer.Success != nil {
		episode.Settle(complianceOf)
	}
	return StoreRevision(tx, stored, episode)
}
