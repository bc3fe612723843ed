package evidence

import (
	"context"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/listing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// CheckStanding is how far an agent's claims have been checked.
type CheckStanding struct {
	Agent   fleet.Agent                `json:"-"`
	Checks  int                        `json:"checks" doc:"The answers that count, which end before the first open check"`
	Open    int                        `json:"open"`
	Metrics []graduation.ClaimedMetric `json:"metrics" doc:"The metrics that rest on claims"`
	Levels  []graduation.Confirmation  `json:"levels" doc:"One for each verified level, if any metric rests on claims"`
	// Toward is the level that a waiting request is for, or else the next verified one. It may be nil.
	Toward *graduation.Confirmation `json:"-"`
	// RequestID is that of a promotion that waited on the checks, and is still pending.
	RequestID *int64 `json:"-"`
}

// Wanted is how many checks to draw next: those that would settle the next level, up to what one sitting can do.
func (c CheckStanding) Wanted() int {
	const usual, most = 10, 30
	if c.Toward == nil || c.Toward.Needed == nil || *c.Toward.Needed <= c.Open {
		return usual
	}
	return min(most, *c.Toward.Needed-c.Open)
}

// checksOf reads no more of an agent's episodes than its window and those that were drawn.
func checksOf(tx *store.Tx, agent fleet.Agent) (CheckStanding, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return CheckStanding{}, err
	}
	windows, err := tx.Evidence().Windows([]fleet.Agent{agent}, current.MinEpisodesForExam)
	if err != nil {
		return CheckStanding{}, err
	}
	request, err := tx.Approvals().Latest(approval.Promote, &agent.ID, "")
	if err != nil {
		return CheckStanding{}, err
	}
	evidence := windows[agent.ID]
	standing := CheckStanding{
		Agent:   agent,
		Metrics: evidence.ClaimedMetrics(current.Settings),
		Levels:  []graduation.Confirmation{},
	}
	standing.Checks, standing.Open = evidence.Checks.Counts()
	if request != nil && request.AwaitsChecksFor() != "" {
		standing.RequestID = &request.ID
	}
	for _, level := range fleet.Student.Higher() {
		if len(standing.Metrics) == 0 || !slices.Contains(current.VerifiedLevels, level) {
			continue
		}
		confirmation := evidence.Confirm(level, current.Settings)
		standing.Levels = append(standing.Levels, confirmation)
		isNext := standing.Toward == nil && level.Rank() > agent.Level.Rank()
		if isNext || request != nil && request.AwaitsChecksFor() == level {
			standing.Toward = &confirmation
		}
	}
	return standing, nil
}

// ChecksOfAgent is SpotChecks.Verification for another area's transaction.
func ChecksOfAgent(tx *store.Tx, agentID int64) (Verification, error) {
	agent, err := tx.Agents().ByID(agentID)
	if err != nil {
		return Verification{}, err
	}
	return verificationOf(tx, agent)
}

// Verification says how much of what an agent claims is true. Its own figures are those of success.
type Verification struct {
	CheckStanding
	ClaimedRate     *float64        `json:"claimed_rate" doc:"The success rate if every claim is believed. Null without such claims"`
	Estimate        *float64        `json:"estimate" doc:"What the checks make of it"`
	Interval        *stats.Interval `json:"interval" doc:"95%"`
	ConfirmedLevels []fleet.Level   `json:"confirmed_levels"`
	ChecksNeeded    *int            `json:"checks_needed" doc:"Clean checks that would confirm the next verified level. Null if there is none, or none would"`
	Undrawn         int             `json:"undrawn" doc:"The claimed episodes that can still be drawn"`
}

// EpisodesShort is how many more episodes the agent has to do before there are enough to check for the next level.
func (v Verification) EpisodesShort() int {
	if v.Toward == nil || v.Toward.Confirmed || v.Toward.Needed == nil {
		return 0
	}
	return max(0, *v.Toward.Needed-v.Open-v.Undrawn)
}

// Verification returns what spot checks have shown of an agent.
func (s SpotChecks) Verification(ctx context.Context, actor auth.Actor, name string) (Verification, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (Verification, error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return Verification{}, err
		}
		return verificationOf(tx, agent)
	})
}

func verificationOf(tx *store.Tx, agent fleet.Agent) (Verification, error) {
	standing, err := checksOf(tx, agent)
	if err != nil {
		return Verification{}, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return Verification{}, err
	}
	pool, err := poolOf(tx, agent, recordStart(agent, current.Settings))
	if err != nil {
		return Verification{}, err
	}
	verification := Verification{
		CheckStanding:   standing,
		ClaimedRate:     pool.Reported(graduation.Success),
		ConfirmedLevels: []fleet.Level{},
		Undrawn:         pool.Size(),
	}
	for _, claimed := range standing.Metrics {
		if checked := claimed.Checked; claimed.Metric == graduation.Success && checked != nil {
			verification.ClaimedRate = &checked.Claimed
			verification.Estimate = &checked.Estimate
			verification.Interval = &checked.Interval
		}
	}
	for _, confirmation := range standing.Levels {
		if confirmation.Confirmed {
			verification.ConfirmedLevels = append(verification.ConfirmedLevels, confirmation.Level)
		}
	}
	if standing.Toward != nil {
		verification.ChecksNeeded = standing.Toward.Needed
	}
	return verification, nil
}

// CheckQueue is what waits for reviewers.
type CheckQueue struct {
	// Agents have open checks, or a promotion that waits for some. There are at most queueLength.
	Agents   []CheckStanding
	Open     int
	Answered listing.Page[graduation.SpotCheck]
}

const queueLength = 30

// Queue returns the agents whose checks are wanted, and a page of the answered ones.
func (s SpotChecks) Queue(ctx context.Context, actor auth.Actor, page listing.Request) (CheckQueue, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (queue CheckQueue, err error) {
		open, err := tx.SpotChecks().Open("")
		if err != nil {
			return queue, err
		}
		names, err := awaitingChecks(tx)
		if err != nil {
			return queue, err
		}
		for _, agent := range open {
			queue.Open += agent.Open
			if !slices.Contains(names, agent.Agent) && len(names) < queueLength {
				names = append(names, agent.Agent)
			}
		}
		for _, name := range names {
			agent, err := tx.Agents().Get(name)
			if err != nil {
				return queue, err
			}
			standing, err := checksOf(tx, agent)
			if err != nil {
				return queue, err
			}
			queue.Agents = append(queue.Agents, standing)
		}
		queue.Answered, err = tx.SpotChecks().List(graduation.CheckFilter{Status: graduation.CheckAnswered}, page)
		return queue, err
	})
}

// awaitingChecks names the agents whose promotion waits for checks.
func awaitingChecks(tx *store.Tx) ([]string, error) {
	ids, err := tx.Approvals().AgentsWithPending(approval.Promote)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, id := range ids {
		request, err := tx.Approvals().Latest(approval.Promote, &id, "")
		if err != nil {
			return nil, err
		}
		if request.AwaitsChecksFor() != "" && len(names) < queueLength {
			names = append(names, *request.Agent)
		}
	}
	return names, nil
}
