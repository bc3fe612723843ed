package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"tenure/core/base"
	"tenure/core/evidence"
	"tenure/core/levels"
	"tenure/core/release"
	"tenure/core/retire"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/store"
)

// Approvals is the one queue of decisions that need a person.
type Approvals struct {
	db       *store.DB
	deciders map[approval.ActionType]base.Decider
}

// NewApprovals returns the service over a database.
func NewApprovals(db *store.DB, deciders map[approval.ActionType]base.Decider) Approvals {
	return Approvals{db: db, deciders: deciders}
}

// List returns a page of requests, newest first.
func (s Approvals) List(
	ctx context.Context, actor auth.Actor, filter approval.Filter, page listing.Request,
) (listing.Page[approval.Approval], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[approval.Approval], error) {
		return tx.Approvals().List(filter, page)
	})
}

// Review is a request with all that its reviewer sees.
type Review struct {
	approval.Approval
	Comments    []approval.Comment     `json:"comments"`
	Offboarding *retire.Offboarding    `json:"offboarding,omitempty" doc:"For a prune that is pending or approved"`
	ExemptUntil *time.Time             `json:"exempt_until,omitempty" doc:"For a prune whose agent is now watched or exempt"`
	Next        *approval.Approval     `json:"next,omitempty" doc:"The request to take after this one, in the order of the queue"`
	Checks      *evidence.Verification `json:"spot_checks,omitempty" doc:"For a promotion that waits on spot checks: how they stand now"`
	Blocked     string                 `json:"blocked,omitempty" doc:"For a pending prune: the safety constraints that hold it back now"`
	Outdated    []string               `json:"outdated,omitempty" doc:"For a pending release: how its agent and suite have changed since the run"`
	// Actions counts the agent's waiting actions, which a change of its level would end.
	Actions int `json:"-"`
	// Barred says why the actor may not decide this request, and is empty if they may.
	Barred string `json:"-"`
}

// MayDecide reports whether the request still waits, and the actor may decide it.
func (r Review) MayDecide() bool { return r.Status == approval.Pending && r.Barred == "" }

// Get returns a request with its evidence and comments.
func (s Approvals) Get(ctx context.Context, actor auth.Actor, id int64) (Review, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (review Review, err error) {
		if review.Approval, err = tx.Approvals().Get(id); err != nil {
			return review, err
		}
		if review.Comments, err = tx.Approvals().Comments(id); err != nil {
			return review, err
		}
		if err := review.addPruningState(tx); err != nil {
			return review, err
		}
		if review.ActionType == approval.Promote || review.ActionType == approval.Demote {
			if review.Actions, err = tx.Approvals().CountPendingOf(approval.AgentAction, *review.AgentID); err != nil {
				return review, err
			}
		}
		if review.ActionType == approval.Prune && review.Status == approval.Pending {
			if review.Blocked, err = retire.Blocked(tx, *review.AgentID); err != nil {
				return review, err
			}
		}
		if review.Evidence != nil && review.Evidence.Promotion != nil {
			if err := levels.NameEpisodes(tx, *review.AgentID, review.Evidence.Promotion.Verdict.Stages); err != nil {
				return review, err
			}
		}
		if review.ActionType == approval.ReleaseEscalation && review.Status == approval.Pending {
			review.Outdated, err = release.Outdated(tx, review.Approval)
			if err != nil {
				return review, err
			}
		}
		if review.AwaitsChecksFor() != "" {
			standing, err := evidence.ChecksOfAgent(tx, *review.AgentID)
			if err != nil {
				return review, err
			}
			review.Checks = &standing
		}
		members, err := tx.Members().All()
		if err != nil {
			return review, err
		}
		if refusal := review.CheckDecider(actor, members); refusal != nil {
			review.Barred = refusal.Error()
		}
		review.Next, err = nextRequest(tx, actor, members, id)
		return review, err
	})
}

// nextRequest returns the waiting request that the actor may decide and that follows the given one, or else the first. It is nil without another.
func nextRequest(tx *store.Tx, actor auth.Actor, members []auth.Member, after int64) (*approval.Approval, error) {
	if !actor.Can(auth.Review) {
		return nil, nil
	}
	waiting, err := tx.Approvals().Waiting(listing.DefaultLimit)
	if err != nil {
		return nil, err
	}
	place := slices.IndexFunc(waiting, func(request approval.Approval) bool { return request.ID == after })
	for _, request := range slices.Concat(waiting[place+1:], waiting[:max(place, 0)]) {
		if request.CheckDecider(actor, members) == nil {
			return &request, nil
		}
	}
	return nil, nil
}

// DecisionRecord is all that was known of a request: its frozen evidence, the policy that judged it, and what people said.
type DecisionRecord struct {
	Workspace string `json:"workspace"`
	approval.Approval
	Policy   policy.Policy      `json:"policy" doc:"The version that the evidence was judged by"`
	Comments []approval.Comment `json:"comments" doc:"Those made before it ended"`
}

// Record returns what was known at a decision. Nothing that has happened since is in it.
func (s Approvals) Record(ctx context.Context, actor auth.Actor, id int64) (DecisionRecord, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (record DecisionRecord, err error) {
		record.Workspace = tx.Workspace.Slug
		if record.Approval, err = tx.Approvals().Get(id); err != nil {
			return record, err
		}
		if record.Policy, err = tx.Policies().Version(record.PolicyVersion); err != nil {
			return record, err
		}
		record.Comments, err = tx.Approvals().Comments(id)
		if err != nil {
			return record, err
		}
		if record.Status == approval.Pending {
			return record, nil
		}
		ended := cmp.Or(record.DecidedAt, &record.ExpiresAt)
		record.Comments = slices.DeleteFunc(record.Comments, func(comment approval.Comment) bool {
			return comment.At.After(*ended)
		})
		return record, nil
	})
}

func (r *Review) addPruningState(tx *store.Tx) error {
	if r.ActionType != approval.Prune {
		return nil
	}
	agent, err := tx.Agents().ByID(*r.AgentID)
	if err != nil {
		return err
	}
	if agent.Status != fleet.Retired && agent.ExemptUntil != nil && agent.ExemptUntil.After(tx.Now) {
		r.ExemptUntil = agent.ExemptUntil
	}
	r.Offboarding, err = retire.OffboardingOf(tx, r.Approval)
	return err
}

// Comment adds a remark to a request.
func (s Approvals) Comment(ctx context.Context, actor auth.Actor, id int64, text string) (approval.Comment, error) {
	return base.Write(ctx, s.db, actor, auth.Comment, func(tx *store.Tx) (approval.Comment, error) {
		comment := approval.Comment{Author: actor.Name, Text: strings.TrimSpace(text), At: tx.Now}
		if _, err := tx.Approvals().Get(id); err != nil {
			return comment, err
		}
		if err := fleet.RequireNote("text", text); err != nil {
			return comment, err
		}
		return comment, tx.Approvals().AddComment(id, comment)
	})
}
