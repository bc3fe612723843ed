-- +goose Up
-- Scenarios and outcomes are stored thousands at a time, and never change. A foreign key looks their owner up again for
-- each row, which is two fifths of the time to store them. These triggers keep its promises with one look a statement.
ALTER TABLE scenarios DROP CONSTRAINT scenarios_workspace_id_scenario_set_id_fkey;
ALTER TABLE run_outcomes DROP CONSTRAINT run_outcomes_workspace_id_run_id_fkey;

-- Its arguments are the owners' table, and the column that names a row's owner. The lock keeps an owner from being
-- deleted until its new rows are committed, and so can be deleted with it.
-- +goose StatementBegin
CREATE FUNCTION require_owners() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    lacks_owner boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM (SELECT DISTINCT workspace_id, %2$I AS id FROM added) named WHERE NOT EXISTS (
        SELECT FROM %1$I WHERE workspace_id = named.workspace_id AND id = named.id FOR KEY SHARE))', TG_ARGV[0], TG_ARGV[1])
    INTO lacks_owner;
    IF lacks_owner THEN
        RAISE foreign_key_violation USING MESSAGE = format('a row of %s names none of its workspace''s %s', TG_TABLE_NAME, TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- Its arguments are the owned rows' table, and the column that names their owner.
-- +goose StatementBegin
CREATE FUNCTION delete_owned() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM %I WHERE %I = $1', TG_ARGV[0], TG_ARGV[1]) USING OLD.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER require_sets AFTER INSERT ON scenarios REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION require_owners('scenario_sets', 'scenario_set_id');
CREATE TRIGGER delete_scenarios AFTER DELETE ON scenario_sets
    FOR EACH ROW EXECUTE FUNCTION delete_owned('scenarios', 'scenario_set_id');

CREATE TRIGGER require_runs AFTER INSERT ON run_outcomes REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION require_owners('runs', 'run_id');
CREATE TRIGGER delete_outcomes AFTER DELETE ON runs
    FOR EACH ROW EXECUTE FUNCTION delete_owned('run_outcomes', 'run_id');

-- The key of a server's cache of sets. The id would not do, since it can be given out again after a failover or a restore.
ALTER TABLE scenario_sets ADD COLUMN key uuid NOT NULL DEFAULT gen_random_uuid();
