-- +goose Up

-- A period whose episodes say nothing of their agents. episodes.in_outage follows these, under the locks of all agents.
CREATE TABLE outages (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    model        text NOT NULL, -- empty for the whole fleet
    starts_at    timestamptz NOT NULL,
    ends_at      timestamptz CHECK (ends_at > starts_at),
    reason       text NOT NULL,
    marked_by    text NOT NULL,
    marked_at    timestamptz NOT NULL,
    withdrawn_by text NOT NULL DEFAULT '',
    withdrawn_at timestamptz
);
CREATE INDEX outages_of_workspace ON outages (workspace_id, id);
CREATE INDEX episodes_in_outage ON episodes (workspace_id, counted_at) WHERE in_outage;

-- What the last scan took for outages. One that a person has dismissed stays, so that it is not suggested again.
CREATE TABLE outage_suggestions (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    model        text NOT NULL,
    first_day    date NOT NULL,
    agent_ids    bigint[] NOT NULL,
    suspicion    jsonb NOT NULL,
    dismissed    boolean NOT NULL DEFAULT false,
    UNIQUE (workspace_id, model, first_day)
);

-- What each approved prune did.
CREATE TABLE retirements (
    approval_id  bigint PRIMARY KEY,
    workspace_id bigint NOT NULL,
    agent_id     bigint NOT NULL,
    team_id      bigint NOT NULL, -- the team that it left
    retired_at   timestamptz NOT NULL,
    restored_at  timestamptz,
    suspension   text, -- the reason, if it was suspended then
    belongings   jsonb NOT NULL,
    FOREIGN KEY (workspace_id, approval_id) REFERENCES approvals (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, team_id) REFERENCES teams (workspace_id, id) ON DELETE CASCADE
);
CREATE INDEX retirements_of_workspace ON retirements (workspace_id, retired_at);
