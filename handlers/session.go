package handlers

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"tenure/core/access"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/views/ui"
)

// The session's cookie holds only the secret of a row that can be revoked.
// The flash has a cookie of its own, so that showing it cannot write an old secret back.
const (
	sessionCookie = "tenure_session"
	flashCookie   = "tenure_flash"
	themeCookie   = "tenure_theme"
	cookieValue   = "value"
)

func newCookieStore(key []byte, prefix string) *sessions.CookieStore {
	store := sessions.NewCookieStore(key)
	store.Options = &sessions.Options{Path: cmp.Or(prefix, "/"), HttpOnly: true, SameSite: http.SameSiteLaxMode}
	store.MaxAge(int(access.SessionLifetime.Seconds()))
	return store
}

func (s *server) readCookie(r *request, name string) string {
	cookie, _ := s.cookies.New(r.Request(), name) // one that does not verify comes back empty
	value, _ := cookie.Values[cookieValue].(string)
	return value
}

// writeCookie sets a signed cookie, or removes it if the value is empty.
func (s *server) writeCookie(r *request, name, value string) {
	cookie, _ := s.cookies.New(r.Request(), name)
	cookie.Values[cookieValue] = value
	cookie.Options.Secure = r.isHTTPS()
	if value == "" {
		cookie.Options.MaxAge = -1
	}
	if err := s.cookies.Save(r.Request(), r.Response(), cookie); err != nil {
		slog.ErrorContext(r.ctx, "a cookie could not be written", "cookie", name, "error", err)
	}
}

func (s *server) setFlash(r *request, tone ui.Tone, message string) {
	s.writeCookie(r, flashCookie, string(tone)+" "+fleet.Shorten(message, 400))
}

func (s *server) takeFlash(r *request) ui.Flash {
	flash := s.readCookie(r, flashCookie)
	if flash != "" {
		s.writeCookie(r, flashCookie, "")
	}
	tone, message, _ := strings.Cut(flash, " ")
	return ui.Flash{Tone: ui.Tone(tone), Text: message}
}

// signedIn lets only a visitor with a live session through.
func (s *server) signedIn(next func(*request) error) func(*request) error {
	return func(r *request) error {
		visitor, err := s.core.Accounts.Visitor(r.ctx, s.readCookie(r, sessionCookie))
		if err != nil {
			return err
		}
		r.frame.Visitor = visitor
		return next(r)
	}
}

// inWorkspace makes the visitor an actor in the workspace that the path names.
func (s *server) inWorkspace(permission auth.Permission, next func(*request) error) func(*request) error {
	return func(r *request) error {
		actor, err := r.frame.Visitor.In(r.Param("workspace"))
		if err != nil {
			return err
		}
		r.actor = actor
		r.frame.Actor = actor
		if err := r.actor.Require(permission); err != nil {
			return err
		}
		if err := r.Request().ParseForm(); err != nil { // it leaves a file unread
			return formError(err)
		}
		if err := r.restoreDraft(); err != nil {
			return err
		}
		return s.followRename(r, next(r))
	}
}

// formError keeps the error of a form that is too large, since that one names the limit.
func formError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	return fault.New(fault.Invalid, "the form or the address could not be read")
}

var themes = []string{"light", "dark"}

func themeOf(c echo.Context) string {
	cookie, err := c.Cookie(themeCookie)
	if err != nil || !slices.Contains(themes, cookie.Value) {
		return "auto"
	}
	return cookie.Value
}

func (s *server) setTheme(r *request) error {
	cookie := &http.Cookie{
		Name:     themeCookie,
		Path:     ui.RootPath(r.ctx),
		MaxAge:   -1,
		HttpOnly: true,
		Secure:   r.isHTTPS(),
		SameSite: http.SameSiteLaxMode,
	}
	if theme := r.FormValue("theme"); slices.Contains(themes, theme) {
		cookie.Value = theme
		cookie.MaxAge = 365 * 24 * 60 * 60
	}
	r.SetCookie(cookie)
	return r.Redirect(http.StatusSeeOther, r.localPath(r.FormValue("next")))
}
