// Package routing holds the rules that send a task to the cheapest agent that is good enough:
// an episode's EFC, an agent's standing in a domain, and the choice between agents.
package routing

import (
	"slices"
	"time"

	"tenure/core/fault"
	"tenure/core/fleet"
	"tenure/core/policy"
	"tenure/core/stats"
)

// EFC is an episode's worth from 0 to 100, with the three factors that it is the product of.
type EFC struct {
	Score       float64 `json:"score"`
	TaskScore   float64 `json:"task_score" doc:"100 times the episode's quality"`
	Informative float64 `json:"informative"`
	Valid       float64 `json:"valid"`
	// Retained is nil when it is left out: no response was reported, or the domain ignores length.
	Retained *float64 `json:"retained"`
	// Length is the domain's, in characters.
	Length int `json:"efc_length"`
}

// NewEFC scores an episode. trajectory counts the characters of its prompt and response:
// it is nil without a response, and 0 for an empty one.
func NewEFC(quality float64, trajectory *int, length int) EFC {
	efc := EFC{TaskScore: 100 * quality, Informative: min(quality, 1), Length: length}
	if quality > 0 {
		efc.Valid = 1
	}
	efc.Score = 100 * efc.Informative * efc.Valid
	switch {
	case trajectory == nil:
	case *trajectory == 0:
		efc.Retained, efc.Score = new(0.0), 0
	case length > 0:
		efc.Retained = new(min(float64(*trajectory)/float64(length), 1))
		efc.Score *= *efc.Retained
	}
	return efc
}

// Attempt is what a standing reads of one episode.
type Attempt struct {
	At         time.Time
	Quality    float64
	Trajectory *int
}

// StandingPoint is an agent's standing just after one episode.
type StandingPoint struct {
	At        time.Time `json:"at"`
	TaskScore float64   `json:"task_score"`
	EFC       float64   `json:"efc"`
	Standing  float64   `json:"standing"`
}

// Course is the moving average over attempts that come oldest first. Its last point is the standing.
func Course(attempts []Attempt, length int, settings policy.Routing) []StandingPoint {
	points := make([]StandingPoint, len(attempts))
	for i, attempt := range attempts {
		efc := NewEFC(attempt.Quality, attempt.Trajectory, length)
		points[i] = StandingPoint{At: attempt.At, TaskScore: efc.TaskScore, EFC: efc.Score, Standing: efc.Score}
		if i > 0 {
			points[i].Standing = moved(points[i-1].Standing, efc.Score, settings)
		}
	}
	return points
}

// Standing is where Course ends, from the EFC of each attempt. There is at least one.
func Standing(scores []float64, settings policy.Routing) float64 {
	standing := scores[0]
	for _, score := range scores[1:] {
		standing = moved(standing, score, settings)
	}
	return standing
}

func moved(standing, score float64, settings policy.Routing) float64 {
	return (1-settings.StandingWeight)*standing + settings.StandingWeight*score
}

// LearntLength is the lower quartile of a domain's first successful trajectories, at most the policy's length.
func LearntLength(trajectories []float64, settings policy.Routing) int {
	return min(int(*stats.Percentile(slices.Sorted(slices.Values(trajectories)), 0.25)), settings.EFCLength)
}

// Domain is a task type, with the length of trajectory that earns a full EFC in it.
type Domain struct {
	Name   string `json:"name"`
	Length int    `json:"efc_length" doc:"0 leaves length out"`
	// SetBy is empty, and SetAt nil, where the length is the policy's.
	SetBy string     `json:"set_by"`
	SetAt *time.Time `json:"set_at"`
	// LearntFrom are the imports that had a part in a learnt length.
	LearntFrom []int64 `json:"-"`
}

// Validate refuses a domain that cannot be stored.
func (d Domain) Validate() error {
	const maxLength = 1_000_000
	if d.Length < 0 || d.Length > maxLength {
		return fault.InField("efc_length", "must be from 0 to %d", maxLength)
	}
	return fleet.CheckName("name", d.Name)
}

// DomainStanding is how good an agent is in one domain, from 0 to 100.
type DomainStanding struct {
	AgentID  int64   `json:"-"`
	Agent    string  `json:"agent"`
	TaskType string  `json:"task_type"`
	Standing float64 `json:"standing"`
	Episodes int     `json:"episodes" doc:"The episodes that it rests on"`
	// Compliance is nil until the director has given the agent a task in this domain.
	Compliance *float64 `json:"compliance" doc:"Plan compliance, from 0 to 1"`
}
