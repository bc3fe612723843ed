-- +goose Up

-- A list of scenarios that never changes. A version of a suite has one, and a run names the one that it used.
CREATE TABLE scenario_sets (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    UNIQUE (workspace_id, id)
);

CREATE TABLE scenarios (
    workspace_id    bigint NOT NULL,
    scenario_set_id bigint NOT NULL,
    position        integer NOT NULL, -- from 1
    id              text NOT NULL,
    category        text NOT NULL,
    scenario        jsonb NOT NULL,
    PRIMARY KEY (scenario_set_id, position),
    UNIQUE (scenario_set_id, id),
    FOREIGN KEY (workspace_id, scenario_set_id) REFERENCES scenario_sets (workspace_id, id) ON DELETE CASCADE
);

CREATE TABLE suites (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id    bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name            text NOT NULL,
    current_version integer NOT NULL, -- 0 only within the transaction that makes the suite
    UNIQUE (workspace_id, id),
    UNIQUE (workspace_id, name)
);

CREATE TABLE suite_versions (
    workspace_id    bigint NOT NULL,
    suite_id        bigint NOT NULL,
    version         integer NOT NULL,
    scenario_set_id bigint NOT NULL,
    created_by      text NOT NULL,
    created_at      timestamptz NOT NULL,
    scenario_count  integer NOT NULL, -- with its templates expanded
    approval_id     bigint, -- the oracle change that proposed it; NULL for a first version
    settings        jsonb NOT NULL, -- the definition without its scenarios
    source          bytea NOT NULL, -- the file as it was sent
    PRIMARY KEY (workspace_id, suite_id, version),
    FOREIGN KEY (workspace_id, suite_id) REFERENCES suites (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, scenario_set_id) REFERENCES scenario_sets (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, approval_id) REFERENCES approvals (workspace_id, id) ON DELETE CASCADE
);
CREATE INDEX suite_versions_of_approval ON suite_versions (approval_id) WHERE approval_id IS NOT NULL;

-- The runs that one request made of a scope.
CREATE TABLE scope_runs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    scope        text NOT NULL,
    suite        text NOT NULL, -- empty for all that apply
    inherit      boolean NOT NULL,
    seed         bigint NOT NULL,
    requested_by text NOT NULL,
    created_at   timestamptz NOT NULL,
    members      jsonb NOT NULL DEFAULT '[]', -- what it set out to run, with the coordinates of that time
    UNIQUE (workspace_id, id)
);

CREATE TABLE runs (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id    bigint NOT NULL,
    suite_id        bigint NOT NULL,
    suite_version   integer NOT NULL,
    scenario_set_id bigint NOT NULL, -- the scenarios that its outcomes name
    definition      jsonb NOT NULL, -- the expanded suite; it keeps its scenarios only where they are hand-overs
    agent_id        bigint NOT NULL,
    agent_version   text NOT NULL,
    policy_version  integer NOT NULL,
    seed            bigint NOT NULL,
    options         jsonb, -- NULL for recorded answers
    complete        boolean NOT NULL, -- it left no category out
    participants    jsonb, -- NULL but in a run of hand-overs
    trigger         text NOT NULL,
    note            text NOT NULL,
    scope_run_id    bigint,
    requested_by    text NOT NULL,
    requester_id    bigint REFERENCES users ON DELETE SET NULL,
    created_at      timestamptz NOT NULL,

    -- Its progress.
    status          text NOT NULL CHECK (status IN ('queued', 'running', 'completed', 'failed_safety', 'inconclusive', 'cancelled')),
    calls           integer NOT NULL,
    calls_done      integer NOT NULL DEFAULT 0,
    started_at      timestamptz,
    finished_at     timestamptz,
    request_key     uuid NOT NULL DEFAULT gen_random_uuid(), -- from which its request ids derive
    worker          text, -- the one worker that may write to it
    leased_until    timestamptz, -- by the database's clock
    attempts        integer NOT NULL DEFAULT 0, -- workers that took it since it last made progress
    first_s1        json, -- the call and its answer, saved ahead of their batch

    -- Its result.
    scorecard       jsonb,
    composed        jsonb, -- the score that a partial run makes with the latest runs of the other categories
    verdict         jsonb,
    series          text, -- runs compare within one series
    correctness     jsonb, -- by scenario, for the paired test
    gate            text CHECK (gate IN ('deploy', 'block', 'escalate')), -- the verdict's decision, or its reviewer's
    approval_id     bigint,
    accepted_drop   jsonb,
    safety_cleared  boolean NOT NULL DEFAULT false, -- it failed safety, and a later run has made up for that
    CHECK (scorecard IS NOT NULL OR status IN ('queued', 'running')),
    UNIQUE (workspace_id, id),
    FOREIGN KEY (workspace_id, suite_id, suite_version) REFERENCES suite_versions ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, scenario_set_id) REFERENCES scenario_sets (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, scope_run_id) REFERENCES scope_runs (workspace_id, id) ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, approval_id) REFERENCES approvals (workspace_id, id) ON DELETE SET NULL (approval_id)
);
CREATE INDEX runs_of_suite ON runs (suite_id, suite_version, id);
CREATE INDEX runs_of_agent ON runs (agent_id, suite_id, id);
CREATE INDEX runs_of_scope_run ON runs (scope_run_id) WHERE scope_run_id IS NOT NULL;
CREATE INDEX runs_failed_safety ON runs (workspace_id, agent_id) WHERE status = 'failed_safety' AND NOT safety_cleared;
CREATE INDEX runs_unfinished ON runs (id) WHERE status IN ('queued', 'running');

-- What an unfinished run has saved. Once it is scored, its outcomes hold the answers.
CREATE TABLE run_batches (
    workspace_id bigint NOT NULL,
    run_id       bigint NOT NULL,
    first_call   integer NOT NULL, -- from 0
    answers      json NOT NULL,
    PRIMARY KEY (run_id, first_call),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

CREATE TABLE run_traces (
    workspace_id bigint NOT NULL,
    run_id       bigint NOT NULL,
    call         integer NOT NULL, -- from 0
    scenario_id  text NOT NULL,
    trace        json NOT NULL, -- not jsonb, which would reorder the request
    PRIMARY KEY (run_id, call),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);

-- How each call of a run fared.
CREATE TABLE run_outcomes (
    workspace_id bigint NOT NULL,
    run_id       bigint NOT NULL,
    position     integer NOT NULL, -- from 1, in the order of the run's calls
    scenario_id  text NOT NULL,
    category     text NOT NULL,
    passed       boolean NOT NULL,
    safety       text, -- the worst violation, if any
    outcome      jsonb NOT NULL,
    PRIMARY KEY (run_id, position),
    FOREIGN KEY (workspace_id, run_id) REFERENCES runs (workspace_id, id) ON DELETE CASCADE
);
CREATE INDEX run_outcomes_worst_first ON run_outcomes (run_id, passed, safety, position);
