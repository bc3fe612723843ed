package handlers_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"tenure/core"
	"tenure/handlers"
	"tenure/store/storetest"
)

func TestMetricsNameRoutesAndNoAddresses(t *testing.T) {
	t.Parallel()
	a := newAppOn(t, storetest.New(t), core.Options{}, func(settings *handlers.Settings) { settings.MetricsToken = "scraper" })
	a.admin.call("GET /agents/a-private-name", nil)
	for _, path := range []string{"/a-private-name", "/api/v1/a-private-name", "/login"} {
		a.admin.send("INVENTED", path, nil)
	}
	assert.Equal(t, http.StatusUnauthorized, a.admin.send("GET", "/metrics", nil).status)
	metrics := a.admin.send("GET", "/metrics", nil, "Authorization", "Bearer scraper").body
	assert.Contains(t, metrics, `tenure_http_request_duration_seconds_count{route="GET /api/v1/agents/:name",status="404"} 1`)
	assert.Contains(t, metrics, "tenure_database_up 1")
	assert.NotRegexp(t, "a-private-name|INVENTED|"+a.prepared.SetUpSecret, metrics)
}
