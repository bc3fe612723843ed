-- +goose Up

CREATE INDEX episodes_of_domain ON episodes (agent_id, task_type, counted_at, seq) WHERE usable;
CREATE INDEX episodes_with_trajectory ON episodes (workspace_id, task_type, seq) WHERE usable AND success AND trajectory_length > 0;

-- A domain is a task type. One without a row has the policy's length.
CREATE TABLE domains (
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         text NOT NULL,
    efc_length   integer NOT NULL,
    set_by       text NOT NULL,
    set_at       timestamptz NOT NULL,
    learnt_from  bigint[], -- the imports that had a part in the sample, if the length was learnt
    PRIMARY KEY (workspace_id, name)
);

-- Like agent_days, a summary of episodes that changes only under the agent's lock.
CREATE TABLE standings (
    workspace_id bigint NOT NULL,
    agent_id     bigint NOT NULL,
    task_type    text NOT NULL,
    standing     double precision NOT NULL,
    episodes     integer NOT NULL,
    scores       double precision[] NOT NULL, -- the EFC of each, oldest first
    newest_at    timestamptz NOT NULL,
    PRIMARY KEY (agent_id, task_type),
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE
) WITH (fillfactor = 70);
CREATE INDEX standings_of_domain ON standings (workspace_id, task_type);
