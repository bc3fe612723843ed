-- +goose Up

-- Keys that every server of one installation shares.
CREATE TABLE server_keys (
    name text PRIMARY KEY,
    key  bytea NOT NULL
);

CREATE TABLE workspaces (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slug      text NOT NULL UNIQUE,
    name      text NOT NULL,
    time_zone text NOT NULL,
    simulated boolean NOT NULL,

    asleep_since timestamptz,
    woke_at      timestamptz
);

CREATE TABLE users (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email         text NOT NULL, -- lower case; empty for an account that cannot sign in with a password
    name          text NOT NULL,
    password_hash bytea,
    simulated     boolean NOT NULL
);
CREATE UNIQUE INDEX users_email ON users (email) WHERE email <> '';

-- A user who signs in through an identity provider. The email is only shown.
CREATE TABLE identities (
    issuer  text NOT NULL,
    subject text NOT NULL,
    user_id bigint NOT NULL UNIQUE REFERENCES users ON DELETE CASCADE,
    email   text NOT NULL,
    PRIMARY KEY (issuer, subject)
);

CREATE TABLE memberships (
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    user_id      bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    role         text NOT NULL CHECK (role IN ('admin', 'operator', 'reviewer', 'manager')),
    joined_at    timestamptz NOT NULL,
    by_groups    boolean NOT NULL DEFAULT false, -- the role came from single sign-on, and follows it
    PRIMARY KEY (workspace_id, user_id)
);
CREATE INDEX memberships_user ON memberships (user_id);

CREATE TABLE sessions (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    secret_hash bytea NOT NULL UNIQUE,
    user_id     bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    user_agent  text NOT NULL,
    created_at  timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL
);
CREATE INDEX sessions_user ON sessions (user_id);

CREATE TABLE links (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    secret_hash  bytea NOT NULL UNIQUE,
    purpose      text NOT NULL,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    user_id      bigint REFERENCES users ON DELETE CASCADE,
    email        text NOT NULL,
    role         text NOT NULL,
    expires_at   timestamptz NOT NULL
);

-- A password attempt is written before it is checked, and removed if it was right.
CREATE TABLE sign_in_attempts (
    email   text NOT NULL,
    address text NOT NULL,
    at      timestamptz NOT NULL
);
CREATE INDEX sign_in_attempts_at ON sign_in_attempts (at);

CREATE TABLE policies (
    workspace_id  bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    version       integer NOT NULL,
    settings      jsonb NOT NULL,
    justification text NOT NULL,
    created_by    text NOT NULL,
    created_at    timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, version)
) WITH (toast_tuple_target = 8160); -- each authorization reads the settings, which are then not compressed

-- Its references have no foreign keys, because an entry outlives what it describes.
CREATE TABLE audit_log (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    at           timestamptz NOT NULL,
    actor        text NOT NULL,
    user_id      bigint,
    action       text NOT NULL,
    summary      text NOT NULL,
    agent_id     bigint,
    exam_id      bigint,
    approval_id  bigint,
    details      jsonb,
    position     bigint, -- in its workspace's hash chain, which it joins as its transaction commits
    hash         bytea
);
CREATE INDEX audit_log_chain ON audit_log (workspace_id, coalesce(position, 0), id);
CREATE INDEX audit_log_workspace ON audit_log (workspace_id, id);
CREATE INDEX audit_log_agent ON audit_log (agent_id, id) WHERE agent_id IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION keep_audit_log() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND NOT EXISTS (SELECT FROM workspaces WHERE id = OLD.workspace_id) THEN
        RETURN OLD;
    END IF;
    IF TG_OP = 'UPDATE' AND OLD.hash IS NULL THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
-- +goose StatementEnd
CREATE TRIGGER keep_rows BEFORE UPDATE OR DELETE ON audit_log FOR EACH ROW EXECUTE FUNCTION keep_audit_log();
CREATE TRIGGER keep_table BEFORE TRUNCATE ON audit_log EXECUTE FUNCTION keep_audit_log();

-- Where each workspace's chain ends.
CREATE TABLE audit_heads (
    workspace_id bigint PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    position     bigint NOT NULL,
    hash         bytea NOT NULL
);

-- Entries are chained at commit, so the head is locked last and briefly: a long transaction keeps no other waiting.
-- The hashed text is that of chainContent in the store, and can never change.
-- +goose StatementBegin
CREATE FUNCTION chain_audit_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    content bytea := convert_to(jsonb_build_array(NEW.id, (extract(epoch FROM NEW.at) * 1000000)::bigint, NEW.actor, NEW.user_id,
        NEW.action, NEW.summary, NEW.agent_id, NEW.exam_id, NEW.approval_id, NEW.details)::text, 'UTF8');
BEGIN
    WITH head AS (
        INSERT INTO audit_heads AS h SELECT id, 1, sha256(content) FROM workspaces WHERE id = NEW.workspace_id
        ON CONFLICT (workspace_id) DO UPDATE SET position = h.position + 1, hash = sha256(h.hash || content) RETURNING position, hash)
    UPDATE audit_log SET position = head.position, hash = head.hash FROM head WHERE id = NEW.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER chain_rows AFTER INSERT ON audit_log DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION chain_audit_entry();
