package release

import (
	"context"
	"strings"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// Incident is something that an agent did wrong in production.
type Incident struct {
	Description string `json:"description" form:"description"`
	Reference   string `json:"reference,omitempty" form:"reference" doc:"Its name in your own tracker"`
}

// IncidentReceipt says what a report set going.
type IncidentReceipt struct {
	Runs []evaluation.Firing `json:"runs" doc:"One for each suite that the agent is enrolled in"`
}

// ReportIncident writes an incident in the audit log, and runs each suite that the agent is enrolled in.
func (s Enrolments) ReportIncident(
	ctx context.Context, actor auth.Actor, name string, incident Incident,
) (IncidentReceipt, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (receipt IncidentReceipt, err error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return receipt, err
		}
		if err := fleet.RequireNote("description", incident.Description); err != nil {
			return receipt, err
		}
		if err := fleet.CheckLabel("reference", incident.Reference); err != nil {
			return receipt, err
		}
		description := fleet.Shorten(strings.TrimSpace(incident.Description), fleet.MaxNameLength)
		note := strings.TrimSpace("Incident "+strings.TrimSpace(incident.Reference)) + ": " + description
		entry := auth.AuditEntry{Action: "agent.incident", AgentID: &agent.ID, Summary: note, Details: incident}
		err = tx.Audit().Append(actor, entry)
		if err != nil {
			return receipt, err
		}
		enrolments, err := tx.Enrolments().List(evaluation.EnrolmentFilter{Agent: agent.Name})
		if err != nil {
			return receipt, err
		}
		receipt.Runs = make([]evaluation.Firing, len(enrolments))
		for i := range enrolments {
			receipt.Runs[i], err = fire(tx, actor, enrolments[i], evaluation.OnIncident, note)
			if err != nil {
				return receipt, err
			}
		}
		return receipt, nil
	})
}
