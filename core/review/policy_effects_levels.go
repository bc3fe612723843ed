package review

import (
	"fmt"

	"tenure/core/levels"

	"tenure/core/rules/approval"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/store"
)

// promotionMarks say what auto_exam would do with each agent at its next round.
func (a storedEvidence) promotionMarks(tx *store.Tx, settings policy.Settings) ([]mark, error) {
	assessed, err := a.Conclude(tx, settings)
	if err != nil {
		return nil, err
	}
	ready, err := levels.ReadyForExam(tx, assessed)
	if err != nil {
		return nil, err
	}
	sitting := map[int64]bool{}
	for _, entry := range ready {
		sitting[entry.Agent.ID] = settings.AutoExam
	}

	marks := make([]mark, len(a.Agents))
	for i, agent := range a.Agents {
		marks[i] = mark{agent: agent.Name, verdict: approval.AutomaticExam, text: "stays " + string(agent.Level), merit: 0}
		if !sitting[agent.ID] {
			continue
		}
		verdict, err := levels.AutoExamVerdict(tx, agent, settings)
		if err != nil {
			return nil, err
		}
		if verdict == nil {
			continue
		}
		marks[i].text = fmt.Sprintf("goes to a reviewer for %s", verdict.Target)
		marks[i].merit = verdict.Target.Rank()
		if verdict.Promotes() { // any promotion is worth more than any request for one
			marks[i].text = fmt.Sprintf("promoted to %s", verdict.Target)
			marks[i].merit = verdict.Target.Rank() + len(fleet.Levels)
		}
	}
	return marks, nil
}
