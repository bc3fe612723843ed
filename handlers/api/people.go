package api

import (
	"context"

	"tenure/core/rules/auth"
)

func (s *server) peopleRoutes() {
	serve(s, "GET /people", "List members and invitations", withoutInput(s.core.People.Roster))
	serve(s, "PUT /people/{id}", "Change a member's role", s.setRole)
	serve(s, "GET /people/{id}/issued", "List what removing a member would end", byNumber(s.core.People.Departure))
	serveEmpty(s, "DELETE /people/{id}", "Remove a member", s.removeMember)
	serve(s, "POST /invitations", "Invite a person", s.invite)
	serveEmpty(s, "DELETE /invitations/{id}", "Withdraw an invitation", onlyNumber(s.core.People.Withdraw))

	serve(s, "GET /tokens", "List tokens", inPages(s.core.Tokens.List))
	serve(s, "POST /tokens", "Issue a token", withBody(s.core.Tokens.Issue))
	serveEmpty(s, "DELETE /tokens/{id}", "Revoke a token", onlyNumber(s.core.Tokens.Revoke))
}

func (s *server) setRole(ctx context.Context, actor auth.Actor, in *struct {
	Numbered
	Body struct {
		Role auth.Role `json:"role" enum:"admin,operator,reviewer,manager"`
	}
}) (auth.Member, error) {
	return s.core.People.SetRole(ctx, actor, in.ID, in.Body.Role)
}

func (s *server) removeMember(ctx context.Context, actor auth.Actor, in *struct {
	Numbered
	TakeOver bool `query:"take_over" doc:"Keep the agents' tokens and the webhooks that they issued, as your own"`
}) error {
	_, err := s.core.People.Remove(ctx, actor, in.ID, in.TakeOver)
	return err
}

// NewInvitation is an invitation with the path of its link, which cannot be shown again.
type NewInvitation struct {
	auth.Link
	Path string `json:"path"`
}

func (s *server) invite(ctx context.Context, actor auth.Actor, in *struct {
	Body struct {
		Email string    `json:"email"`
		Role  auth.Role `json:"role" enum:"admin,operator,reviewer,manager"`
	}
}) (NewInvitation, error) {
	invitation, err := s.core.People.Invite(ctx, actor, in.Body.Email, in.Body.Role)
	return NewInvitation{Link: invitation.Link, Path: auth.LinkPath(invitation.Secret)}, err
}
