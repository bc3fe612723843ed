package judging

import (
	"tenure/core/rules/fleet"
	"tenure/core/rules/stats"
)

// maxDisagreements bounds those that an agreement lists.
const maxDisagreements = 20

// Pair is what the judge and a reviewer said of one episode.
type Pair struct {
	Agent     string  `json:"agent"`
	EpisodeID string  `json:"episode_id"`
	Headline  string  `json:"headline"`
	Verdict   Verdict `json:"judge"`
	// JudgePassed and ReviewerPassed are true where they found nothing wrong.
	JudgePassed    bool   `json:"judge_passed"`
	ReviewerPassed bool   `json:"reviewer_passed"`
	Reviewer       string `json:"reviewer"`
	Note           string `json:"note"`
}

// Rate is a count among some checked episodes. Its share is nil where there are none.
type Rate struct {
	Count    int             `json:"count"`
	Of       int             `json:"of"`
	Share    *float64        `json:"share"`
	Interval *stats.Interval `json:"interval" doc:"95%"`
}

func newRate(count, of int) Rate {
	rate := Rate{Count: count, Of: of, Share: stats.Ratio(count, of)}
	if rate.Share != nil {
		rate.Interval = new(stats.RateInterval(*rate.Share, float64(of)))
	}
	return rate
}

// Agreement says how far the judge's answers to one question can be trusted.
type Agreement struct {
	Agreed        Rate   `json:"agreement"`
	FalsePasses   Rate   `json:"false_passes" doc:"Of the episodes in which reviewers found fault, those that the judge passed"`
	FalseFailures Rate   `json:"false_failures" doc:"Of the episodes that reviewers passed, those in which the judge found fault"`
	Disagreements []Pair `json:"disagreements" doc:"The newest 20"`
}

// Compare weighs the judge against reviewers, for a question whose yes has an effect.
func Compare(pairs []Pair, effect fleet.Effect) Agreement {
	var passed, falsePasses, falseFailures int
	disagreements := []Pair{}
	for _, pair := range pairs {
		pair.JudgePassed = pair.Verdict.Yes == (effect == fleet.MarksSuccess)
		if pair.ReviewerPassed {
			passed++
		}
		if pair.JudgePassed == pair.ReviewerPassed {
			continue
		}
		if pair.JudgePassed {
			falsePasses++
		} else {
			falseFailures++
		}
		if len(disagreements) < maxDisagreements {
			disagreements = append(disagreements, pair)
		}
	}
	return Agreement{
		Agreed:        newRate(len(pairs)-falsePasses-falseFailures, len(pairs)),
		FalsePasses:   newRate(falsePasses, len(pairs)-passed),
		FalseFailures: newRate(falseFailures, passed),
		Disagreements: disagreements,
	}
}
