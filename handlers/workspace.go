package handlers

import (
	"fmt"
	"strings"

	"tenure/core/access"
	"tenure/core/evidence"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/views/govern"
	"tenure/views/inbox"
	"tenure/views/setup"
	"tenure/views/ui"
)

func (s *server) inboxPage(r *request) error {
	attention, err := s.core.Inbox.Attention(r.ctx, r.actor)
	return r.show(inbox.Inbox(attention), err)
}

func (s *server) verifyAudit(r *request) error {
	verdict, err := s.core.Audit.Verify(r.ctx, r.actor, r.QueryParam("head"))
	return r.show(govern.AuditVerification(verdict), err)
}

func (s *server) auditPage(r *request) error {
	var filter auth.AuditFilter
	var page listing.Request
	if err := r.readQuery(&filter, &page); err != nil {
		return err
	}
	log, err := s.core.Audit.List(r.ctx, r.actor, filter, page)
	return r.show(govern.Audit(log), err)
}

func (s *server) settingsPage(r *request) error {
	retention, err := s.core.Retention.Get(r.ctx, r.actor)
	return r.show(setup.Settings(r.actor.Workspace, retention), err)
}

func (s *server) setRetention(r *request) error {
	var patch evidence.RetentionPatch
	if err := r.readEdited(&patch); err != nil {
		return r.refuse(err, s.settingsPage)
	}
	if !r.isConfirmed() {
		reach, err := s.core.Retention.Reach(r.ctx, r.actor, patch)
		if err != nil || reach != (fleet.Purged{}) {
			ask := purgeConfirmation(reach, "Save the retention?", "Save the retention")
			return r.confirm(err, s.settingsPage, ask)
		}
	}
	_, err := s.core.Retention.Set(r.ctx, r.actor, patch)
	return r.finish(err, s.settingsPage, r.path("settings"), "The retention is saved, and holds from the next purge.")
}

func purgeConfirmation(reach fleet.Purged, question, button string) ui.Confirmation {
	return ui.Confirmation{Section: "settings", Question: question, Button: button, Effects: []string{
		fmt.Sprintf("The next purge deletes up to %s, and the text of up to %s.",
			ui.Plural(reach.Episodes, "episode"), ui.Plural(reach.Texts, "other")),
		"An episode that a verdict still reads loses only its text. A purge cannot be undone.",
	}}
}

func (s *server) purgeSoon(r *request) error {
	if !r.isConfirmed() {
		reach, err := s.core.Retention.Reach(r.ctx, r.actor, evidence.RetentionPatch{})
		return r.confirm(err, s.settingsPage, purgeConfirmation(reach, "Purge now?", "Purge now"))
	}
	_, err := s.core.Retention.PurgeSoon(r.ctx, r.actor)
	return r.finish(err, s.settingsPage, r.path("settings"), "The purge is queued. The audit log will say what it removed.")
}

func (s *server) changeWorkspace(r *request) error {
	var patch access.WorkspacePatch
	if err := r.readEdited(&patch); err != nil {
		return r.refuse(err, s.settingsPage)
	}
	_, err := s.core.Workspaces.Update(r.ctx, r.actor, patch)
	return r.finish(err, s.settingsPage, r.path("settings"), "The workspace is saved.")
}

func (s *server) createWorkspace(r *request) error {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	draft := auth.Workspace{Slug: field("slug"), Name: field("name"), TimeZone: field("time_zone")}
	workspace, err := s.core.Workspaces.Create(r.ctx, r.actor, draft)
	message := "The workspace is ready, and you are its admin."
	return r.finish(err, s.settingsPage, ui.WorkspacePath(r.ctx, workspace.Slug), message)
}

func (s *server) ownWorkspacePage(r *request) error { return r.render(setup.OwnWorkspace()) }

func (s *server) deleteDemo(r *request) error {
	if !r.isConfirmed() {
		held, err := s.core.Workspaces.DemoSize(r.ctx, r.actor)
		return r.confirm(err, s.settingsPage, ui.Confirmation{
			Section:  "settings",
			Question: "Delete the demo?",
			Effects: []string{
				fmt.Sprintf("This deletes its %s, %s and %s, with its audit log and its simulated accounts.",
					ui.Plural(held.Agents, "agent"), ui.Plural(held.Episodes, "episode"), ui.Plural(held.Requests, "request")),
				"Anything that you added to it goes too. This cannot be undone.",
			},
			Button: "Delete the demo",
		})
	}
	err := s.core.Workspaces.DeleteDemo(r.ctx, r.actor)
	return r.finish(err, s.settingsPage, ui.RootPath(r.ctx), "The demo and its accounts are deleted.")
}
