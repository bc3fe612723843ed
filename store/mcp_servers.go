package store

import (
	"fmt"

	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
)

// MCPServers reads and writes the servers that the gateway fronts.
type MCPServers struct{ tx *Tx }

// MCPServers returns the queries on MCP servers.
func (tx *Tx) MCPServers() MCPServers { return MCPServers{tx} }

const (
	selectMCPServers = `SELECT id, name, url, header, secret, secret <> '' AS has_secret, created_at,
		(SELECT count(*) FROM jsonb_object_keys(tools)) AS tools FROM mcp_servers WHERE workspace_id = $1`
	// maxToolsBytes stops a server that makes up names from growing its row without end.
	maxToolsBytes = 1 << 20
)

func mcpServerNamed(name string) string { return fmt.Sprintf("MCP server %q", name) }

// All lists the servers by name.
func (s MCPServers) All() ([]fleet.MCPServer, error) {
	return list[fleet.MCPServer](s.tx, selectMCPServers+` ORDER BY name`)
}

// Get returns the server with the name.
func (s MCPServers) Get(name string) (fleet.MCPServer, error) {
	return get[fleet.MCPServer](s.tx, mcpServerNamed(name), selectMCPServers+` AND name = $2`, name)
}

// MCPRoute is what the gateway needs to pass a message on.
type MCPRoute struct {
	fleet.MCPServer
	// Annotations is nil for a tool that the server has not listed.
	Annotations *permit.Annotations
}

// Route returns a server, with what it has said of one tool.
func (s MCPServers) Route(name, tool string) (MCPRoute, error) {
	return get[MCPRoute](s.tx, mcpServerNamed(name), `
		SELECT id, name, url, header, secret, tools -> $3::text AS annotations
		FROM mcp_servers WHERE workspace_id = $1 AND name = $2`, name, tool)
}

// Save creates or replaces the server of that name. At another address, its tools are forgotten.
func (s MCPServers) Save(server fleet.MCPServer) error {
	return s.tx.exec(`
		INSERT INTO mcp_servers AS s (workspace_id, name, url, header, secret, created_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (workspace_id, name) DO UPDATE
		SET url = $3, header = $4, secret = $5, tools = CASE WHEN s.url = $3 THEN s.tools ELSE '{}' END`,
		server.Name, server.URL, server.Header, string(server.Secret), s.tx.Now)
}

// NoteTools adds to what a server has said of its tools. It writes nothing if that is no news.
func (s MCPServers) NoteTools(id int64, tools map[string]permit.Annotations) error {
	return s.tx.exec(`
		UPDATE mcp_servers SET tools = tools || $3::jsonb
		WHERE workspace_id = $1 AND id = $2 AND tools <> tools || $3::jsonb AND length((tools || $3::jsonb)::text) < $4`,
		id, jsonb{tools}, maxToolsBytes)
}

// Delete removes a server.
func (s MCPServers) Delete(name string) error {
	return s.tx.change(mcpServerNamed(name), `DELETE FROM mcp_servers WHERE workspace_id = $1 AND name = $2`, name)
}
