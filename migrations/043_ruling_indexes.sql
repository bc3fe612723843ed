-- +goose Up
-- A rule's page finds the episodes on which it fired, or could not be evaluated. The whole column is indexed, since
-- Postgres keeps no statistics that would tell a rare rule from a common one in a partial index of an expression.
CREATE INDEX episodes_by_ruling ON episodes USING gin (ruling jsonb_path_ops) WHERE ruling IS NOT NULL;

-- The episodes that keep what rules found in text that is gone.
CREATE INDEX episodes_keeping_findings ON episodes (agent_id)
    WHERE ruling IS NOT NULL AND (text_purged_at IS NOT NULL OR ruling ? 'before_masking');
