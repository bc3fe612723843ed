package release

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"tenure/core/base"
	"tenure/core/evidence"

	"tenure/core/formats/otlp"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/store"
)

// ScenarioDraft is a scenario started from an episode. It still holds whatever was private in the episode.
type ScenarioDraft struct {
	Scenario harness.Scenario `json:"scenario"`
	Suites   []string         `json:"suites" doc:"The suites that it could join"`
}

// Draft starts a scenario from an episode, and stores nothing.
func (s Suites) Draft(ctx context.Context, actor auth.Actor, agent, episodeID string) (ScenarioDraft, error) {
	return base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (draft ScenarioDraft, err error) {
		episode, err := evidence.LoadEpisode(tx, agent, episodeID)
		if err != nil {
			return draft, err
		}
		draft.Scenario = harness.DraftScenario(inPlainWords(episode.Episode))
		draft.Suites, err = tx.Suites().RunnableNames()
		return draft, err
	})
}

// inPlainWords takes the task and the answer out of the chat messages in JSON that an episode may hold in their place.
func inPlainWords(episode fleet.Episode) fleet.Episode {
	if episode.Response != nil && len(harness.ParseReply([]byte(*episode.Response)).Action) > 0 {
		return episode
	}
	episode.TaskDescription = otlp.TaskIn(episode.TaskDescription)
	if episode.Response != nil {
		episode.Response = new(otlp.AnswerIn(*episode.Response))
	}
	return episode
}

// EpisodeScenario is a draft as its author finished it.
type EpisodeScenario struct {
	Suite              string          `json:"suite" doc:"A new name makes a suite"`
	Scenario           json.RawMessage `json:"scenario" doc:"Without a provenance it gets the episode's"`
	Justification      string          `json:"justification,omitempty" doc:"Required unless the suite is new"`
	PrivateDataRemoved bool            `json:"private_data_removed" doc:"Must be true: every run sends the context to an agent"`
}

func (e EpisodeScenario) validate() error {
	if !e.PrivateDataRemoved {
		return fault.InField(
			"private_data_removed", "must be confirmed, since every run sends the scenario's context to an agent",
		)
	}
	return fleet.CheckName("suite", e.Suite)
}

// AddFromEpisode proposes a suite's next version with one more scenario, or makes a suite of it. Only the author's text is stored.
func (s Suites) AddFromEpisode(
	ctx context.Context, actor auth.Actor, agent, episodeID string, finished EpisodeScenario,
) (SavedSuite, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (SavedSuite, error) {
		episode, err := evidence.LoadEpisode(tx, agent, episodeID)
		if err != nil {
			return SavedSuite{}, err
		}
		if err := finished.validate(); err != nil {
			return SavedSuite{}, err
		}
		claimed, err := claimSuite(tx, finished.Suite)
		if err != nil {
			return SavedSuite{}, err
		}
		start, err := startingPoint(tx, actor, claimed)
		if err != nil {
			return SavedSuite{}, err
		}
		next, err := finished.extend(start, harness.DraftScenario(episode.Episode).Provenance)
		if err != nil {
			return SavedSuite{}, err
		}
		return next.save(tx, actor, claimed)
	})
}

// startingPoint returns what a scenario is added to. An author builds on their own pending version, but not on another's,
// who could then approve their own change under a new name.
func startingPoint(tx *store.Tx, actor auth.Actor, claimed evaluation.Suite) (start harness.SuiteSubmission, err error) {
	switch {
	case claimed.Version == 0:
		start.Scope = fleet.Everyone
		return start, nil
	case claimed.ApprovalID == nil:
		start.Definition, err = tx.Suites().Definition(claimed)
		return start, err
	}
	request, err := tx.Approvals().Get(*claimed.ApprovalID)
	if err != nil {
		return start, err
	}
	if !actor.Is(request.RequesterID) {
		return start, fault.New(
			fault.Conflict,
			"a change of %s by %s is waiting for a reviewer; it has to be decided first",
			claimed.Name,
			request.RequestedBy,
		)
	}
	start.Justification = request.Description
	start.Definition, err = pendingDefinition(tx, claimed)
	return start, err
}

func (e EpisodeScenario) extend(start harness.SuiteSubmission, provenance string) (revision, error) {
	definition, err := start.WithScenario(e.Scenario)
	if err != nil {
		return revision{}, err
	}
	added := &definition.Scenarios[len(definition.Scenarios)-1]
	added.Provenance = cmp.Or(added.Provenance, provenance)
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false) // people edit this file, and its conditions hold < and >
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(definition); err != nil {
		return revision{}, err
	}
	justification := strings.TrimSpace(e.Justification)
	if justification != "" && justification != start.Justification {
		justification = start.Justification + "\n" + justification
	}
	return readRevision(file.Bytes(), justification)
}
