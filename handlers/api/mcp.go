package api

import (
	"context"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"tenure/core/base"
	"tenure/core/formats/mcpwire"
	"tenure/core/gateway"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

func (s *server) mcpServerRoutes() {
	serve(s, "GET /mcp-servers", "List MCP servers", inPages(s.core.MCPServers.List))
	serve(s, "GET /mcp-servers/{name}", "Get an MCP server", byName(s.core.MCPServers.Get))
	serve(s, "PUT /mcp-servers/{name}", "Save an MCP server", s.putMCPServer)
	serveEmpty(s, "DELETE /mcp-servers/{name}", "Delete an MCP server", onlyName(s.core.MCPServers.Delete))
	serve(s, "POST /mcp-servers/{name}/test", "Test an MCP server", byName(s.core.MCPServers.Test))
}

func (s *server) putMCPServer(ctx context.Context, actor auth.Actor, in *struct {
	Named
	Body fleet.MCPSettings
}) (fleet.MCPServer, error) {
	return s.core.MCPServers.Save(ctx, actor, base.CreateOrChange, in.Name, in.Body)
}

// mountMCP serves the gateway, whose replies follow MCP's specification and not the API's.
func (s *server) mountMCP(router *echo.Echo) {
	methods := []string{http.MethodPost, http.MethodGet, http.MethodDelete}
	router.Match(methods, "/mcp/:name", s.relayMCP, failAsMCP, refuseWebPages, s.authenticate)
}

func (s *server) relayMCP(c echo.Context) error {
	request := c.Request()
	var body []byte
	if request.Method == http.MethodPost {
		if request.ContentLength > gateway.MaxMessageBytes {
			return &http.MaxBytesError{Limit: gateway.MaxMessageBytes}
		}
		// A call can wait for an hour, so it takes no share of bodyBudget, which ingest needs.
		limited := http.MaxBytesReader(c.Response(), request.Body, gateway.MaxMessageBytes)
		var err error
		body, err = readWhole(limited, http.NewResponseController(c.Response()).SetReadDeadline)
		if err != nil {
			return err
		}
	}
	actor, _ := actorOf(c)
	caller := gateway.Caller{Actor: actor, Recheck: func(ctx context.Context) error {
		_, err := s.core.Tokens.Authenticate(ctx, bearerToken(request))
		return err
	}}
	return s.core.MCPServers.Relay(c.Response(), request, caller, c.Param("name"), body)
}

// refuseWebPages is the check of Origin that MCP requires against DNS rebinding. Only browsers send that header.
func refuseWebPages(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		origin := c.Request().Header.Get(echo.HeaderOrigin)
		if origin != "" && !isLoopback(origin) {
			return fault.New(fault.Forbidden, "a web page cannot use the gateway")
		}
		return next(c)
	}
}

func isLoopback(origin string) bool {
	parsed, err := url.Parse(origin)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname()) // the zero address is not loopback
	return address.IsLoopback() || strings.EqualFold(parsed.Hostname(), "localhost")
}

func failAsMCP(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if err == nil {
			return nil
		}
		problem := Problem(c.Request().Context(), err)
		code := int64(jsonrpc.CodeInvalidRequest)
		if problem.Status >= http.StatusInternalServerError {
			code = jsonrpc.CodeInternalError
		}
		maps.Copy(c.Response().Header(), HeadersFor(problem.Status))
		refusal := &jsonrpc.Error{Code: code, Message: "Tenure refused this: " + problem.Detail}
		return c.JSONBlob(problem.Status, mcpwire.ProtocolError(jsonrpc.ID{}, refusal))
	}
}
