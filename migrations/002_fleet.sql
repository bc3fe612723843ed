-- +goose Up

CREATE TABLE teams (
    id                 bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id       bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name               text NOT NULL,
    coordinate         text NOT NULL,
    monthly_budget_usd double precision,
    daily_budget_usd   double precision, -- for each of its agents
    task_budget_usd    double precision,
    at_cap             text NOT NULL CHECK (at_cap IN ('refuse', 'queue', 'fall_back', 'alert')),
    created_at         timestamptz NOT NULL,
    retired_at         timestamptz,
    pruning_decided_at timestamptz,
    UNIQUE (workspace_id, id),
    CONSTRAINT teams_name UNIQUE (workspace_id, name),
    CONSTRAINT teams_coordinate UNIQUE (workspace_id, coordinate)
);

CREATE TABLE imports (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id   bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    file_name      text NOT NULL,
    format         text NOT NULL,
    status         text NOT NULL CHECK (status IN ('staged', 'imported', 'undone')),
    accepted       integer NOT NULL DEFAULT 0,
    duplicates     integer NOT NULL DEFAULT 0,
    rejected       jsonb NOT NULL DEFAULT '[]',
    rejected_count integer NOT NULL DEFAULT 0,
    created_by     text NOT NULL,
    created_at     timestamptz NOT NULL,
    finished_at    timestamptz,
    problem        text NOT NULL DEFAULT '', -- why the file could not be read to its end
    progress       double precision, -- the share of the file that a job has read; null if no job reads it
    cancelled      boolean NOT NULL DEFAULT false,
    UNIQUE (workspace_id, id)
);

-- An uploaded file waits here for its preview to be confirmed, so that any server can go on with it.
CREATE TABLE import_chunks (
    workspace_id bigint NOT NULL,
    import_id    bigint NOT NULL,
    position     integer NOT NULL,
    bytes        bytea NOT NULL,
    PRIMARY KEY (import_id, position),
    FOREIGN KEY (workspace_id, import_id) REFERENCES imports (workspace_id, id) ON DELETE CASCADE
);

CREATE TABLE agents (
    id                 bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id       bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name               text NOT NULL,
    former_names       text[] NOT NULL DEFAULT '{}', -- so that old links to its pages still lead there
    team_id            bigint NOT NULL,
    number             integer NOT NULL, -- the last part of its coordinate; the team holds the rest
    role               text NOT NULL,
    skills             jsonb NOT NULL,
    seniority          integer NOT NULL,
    version            text NOT NULL,
    owner              text NOT NULL,
    cost_tier          integer NOT NULL,
    active_tasks       integer NOT NULL,
    daily_budget_usd   double precision, -- NULL for its team's
    endpoint           jsonb, -- each of the two with its secret, sealed or as env:NAME
    evaluation_endpoint jsonb,
    level              text NOT NULL CHECK (level IN ('student', 'intern', 'supervised', 'autonomous')),
    level_changed_at   timestamptz,
    promoted_readiness double precision,
    demoted_at         timestamptz,
    evidence_since     timestamptz,
    woken_at           timestamptz, -- when a snapshot brought it, with only a part of its record
    probation_since    timestamptz,
    probation_until    timestamptz,
    status             text NOT NULL CHECK (status IN ('active', 'suspended', 'retired')),
    status_reason      text NOT NULL DEFAULT '',
    status_changed_at  timestamptz,
    exempt_until       timestamptz,
    created_at         timestamptz NOT NULL,
    created_by_import  bigint, -- cleared by the first change to the agent; until then an undo removes it

    -- Totals of work_days.
    episodes           integer NOT NULL DEFAULT 0,
    scored             integer NOT NULL DEFAULT 0,
    successes          integer NOT NULL DEFAULT 0,
    input_tokens       bigint,
    output_tokens      bigint,
    cost_usd           double precision,
    priced             integer NOT NULL DEFAULT 0,
    first_episode_at   timestamptz,
    last_episode_at    timestamptz,

    -- These tell whether what was worked out from its episodes still holds.
    last_seq           bigint NOT NULL DEFAULT 0, -- of the episode that arrived last
    rewrites           bigint NOT NULL DEFAULT 0, -- the times that stored episodes changed or went

    -- The known cost of the day and month in which the totals were summed, for caps to read at a glance.
    -- An episode can be stamped up to an hour ahead, and so fall in the next.
    summed_on          date,
    day_usd            double precision,
    next_day_usd       double precision,
    month_usd          double precision,
    next_month_usd     double precision,

    UNIQUE (workspace_id, id),
    CONSTRAINT agents_name UNIQUE (workspace_id, name),
    CONSTRAINT agents_coordinate UNIQUE (team_id, number),
    FOREIGN KEY (workspace_id, team_id) REFERENCES teams (workspace_id, id) ON DELETE CASCADE
) WITH (fillfactor = 70); -- room in the page lets ingest update a row without touching its indexes

CREATE TABLE tokens (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    secret_hash  bytea NOT NULL UNIQUE,
    hint         text NOT NULL,
    name         text NOT NULL,
    role         text NOT NULL,
    user_id      bigint,
    agent_id     bigint,
    created_at   timestamptz NOT NULL,
    expires_at   timestamptz,
    last_used_at timestamptz,
    revoked_at   timestamptz,
    CHECK ((user_id IS NULL) <> (agent_id IS NULL)),
    FOREIGN KEY (workspace_id, user_id) REFERENCES memberships ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE
);

-- The columns that lists and scores read. A NULL was not reported.
CREATE TABLE episodes (
    seq                  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id         bigint NOT NULL,
    agent_id             bigint NOT NULL,
    import_id            bigint,
    timestamp            timestamptz NOT NULL,
    received_at          timestamptz NOT NULL,
    counted_at           timestamptz NOT NULL,
    scored_at            timestamptz, -- set only if its outcome came later than the rest
    text_purged_at       timestamptz,
    score                double precision,
    confidence           double precision,
    compliance           double precision,
    cost_usd             double precision,
    latency_ms           double precision,
    rating               double precision, -- the mean of its feedback
    input_tokens         bigint,
    output_tokens        bigint,
    cache_read_tokens    bigint, -- this and the next are parts of input_tokens
    cache_write_tokens   bigint,
    trajectory_length    integer, -- the characters of prompt and response: NULL without a response, and 0 for an empty one
    cost_computed        boolean NOT NULL, -- the cost comes from a price, and follows it
    success              boolean,
    intervention         boolean,
    infrastructure_error boolean NOT NULL,
    benchmark            boolean NOT NULL DEFAULT false, -- it counts in standings and in spend, and in nothing else
    amended              boolean NOT NULL DEFAULT false,
    in_outage            boolean NOT NULL DEFAULT false, -- one that an operator has marked covers it
    -- Whether the episode says anything about the agent's work.
    usable               boolean NOT NULL GENERATED ALWAYS AS (success IS NOT NULL AND NOT infrastructure_error AND NOT in_outage) STORED,
    -- Whether it bears on the agent's level. Tenure's own reports lack metrics, and would count as perfect in them.
    examinable           boolean NOT NULL GENERATED ALWAYS AS (NOT benchmark AND (
                             reported_by NOT IN ('director', 'pipeline') OR coalesce(severities <> '[]', false)
                             OR num_nulls(success, confidence, intervention) = 0 AND num_nulls(compliance, severities) < 2)) STORED,
    id                   text NOT NULL,
    agent_version        text NOT NULL,
    model                text NOT NULL,
    task_type            text NOT NULL,
    task_id              text NOT NULL,
    difficulty           text NOT NULL,
    canvas_id            text NOT NULL,
    role                 text NOT NULL,
    level                text NOT NULL,
    reported_by          text NOT NULL,
    headline             text NOT NULL,
    failure_reason       text NOT NULL,
    required_skills      jsonb,
    severities           jsonb,
    UNIQUE (agent_id, id),
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE
);
CREATE INDEX episodes_window ON episodes (agent_id, counted_at, seq) WHERE usable AND examinable;
CREATE INDEX episodes_unusable ON episodes (agent_id, counted_at, seq) WHERE NOT usable;
CREATE INDEX episodes_of_agent ON episodes (agent_id, counted_at, seq);
CREATE INDEX episodes_of_workspace ON episodes (workspace_id, counted_at, seq);
CREATE INDEX episodes_of_import ON episodes (import_id) WHERE import_id IS NOT NULL;
CREATE INDEX episodes_flagged ON episodes (workspace_id, counted_at, seq)
    WHERE severities <> '[]' OR intervention OR rating IS NOT NULL OR amended;
CREATE INDEX episodes_benchmarked ON episodes (workspace_id, counted_at, seq) WHERE benchmark;

-- The long part of an episode. One that has none has no row.
CREATE TABLE episode_narratives (
    seq       bigint PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    narrative jsonb NOT NULL
);
CREATE INDEX episode_narratives_with_learnings ON episode_narratives (seq) WHERE narrative ? 'learnings';

-- Episodes summed by calendar day in the workspace's zone. It changes only under the agent's lock.
CREATE TABLE agent_days (
    workspace_id    bigint NOT NULL,
    agent_id        bigint NOT NULL,
    date            date NOT NULL,
    task_type       text NOT NULL,
    difficulty      text NOT NULL,
    required_skills jsonb NOT NULL,
    benchmark       boolean NOT NULL,
    episodes        integer NOT NULL,
    tasks           integer NOT NULL,
    graded          integer NOT NULL,
    passed          integer NOT NULL,
    quality_sum     double precision NOT NULL,
    quality_squares double precision NOT NULL,
    priced          integer NOT NULL,
    cost_usd        double precision NOT NULL,
    tasks_priced    integer NOT NULL, -- this and the next leave outages out, as tasks does
    tasks_cost_usd  double precision NOT NULL,
    input_tokens    bigint,
    output_tokens   bigint,
    first_at        timestamptz NOT NULL,
    last_at         timestamptz NOT NULL,
    FOREIGN KEY (workspace_id, agent_id) REFERENCES agents (workspace_id, id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX agent_days_key ON agent_days (agent_id, date, task_type, difficulty, benchmark, jsonb_hash_extended(required_skills, 0));
CREATE INDEX agent_days_of_workspace ON agent_days (workspace_id, date);
CREATE INDEX agent_days_benchmarked ON agent_days (agent_id, task_type) WHERE benchmark;
CREATE INDEX agent_days_of_task_type ON agent_days (workspace_id, task_type);

-- Real work, which is what everything but standings and spend reads.
CREATE VIEW work_days AS SELECT * FROM agent_days WHERE NOT benchmark;
